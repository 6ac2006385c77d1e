#!/usr/bin/env bash
# Sets up .venv and runs lint, types and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh
source .venv/bin/activate
ruff check .
ruff format --check .
lint-imports
mypy
# Idle OpenMP threads would spin on the cores that the other test processes need.
OMP_WAIT_POLICY=passive exec pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile "$@"
