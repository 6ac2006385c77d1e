#!/usr/bin/env bash
# Sets up .venv and runs the demo.
set -euo pipefail
root=$(dirname "$0")/..
"$root/tools/setup.sh"
exec "$root/.venv/bin/msrf" demo "$@"
