#!/usr/bin/env bash
# Reads NNODES, NODE_RANK, MASTER_ADDR and PORT. Runs on NCCL with GPUs, and on gloo without.
set -euo pipefail
: "${3:?usage: $0 CONFIG CHECKPOINT PROCESSES [options of test.py]}"
source "$(dirname "$0")/_python.sh"
exec "$PYTHON" -m msrf_mmaction test "$1" "$2" --verbose --processes "$3" "${@:4}"
