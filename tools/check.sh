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

# Most tests leave a core idle, which goes to mypy and a second pytest. Each pytest has its own
# temporary folder and cache, and every run takes a free port.
beside=(tests/test_wheel.py tests/shots tests/skeleton tests/video)
exec 3< <(nice -n 19 bash -c 'mypy && pytest -p no:cacheprovider "$@"' - "${beside[@]}" 2>&1)
job=$! status=0
pytest "${beside[@]/#/--ignore=}" || status=$?
cat <&3
wait $job
exit $status
