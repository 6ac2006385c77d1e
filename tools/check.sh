#!/usr/bin/env bash
# Sets up .venv and runs lint, types and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh
source .venv/bin/activate
ruff check .
ruff format --check .
lint-imports
if (($#)); then
    mypy
    exec pytest "$@"
fi

# Most tests leave a core idle, which goes to the two longest jobs. The demo shares nothing with
# the other tests: it runs an installed copy, with its own compiled kernels, cache and port.
exec 3< <(nice -n 19 bash -c 'mypy && pytest -p no:cacheprovider tests/test_wheel.py' 2>&1)
beside=$! status=0
pytest --ignore tests/test_wheel.py || status=$?
cat <&3
wait $beside
exit $status
