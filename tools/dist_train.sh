#!/usr/bin/env bash
# Reads NNODES, NODE_RANK, MASTER_ADDR and PORT. Runs on NCCL with GPUs, and on gloo without.
set -euo pipefail
: "${2:?usage: $0 CONFIG PROCESSES [options of train.py]}"
source "$(dirname "$0")/_python.sh"
exec "$PYTHON" -m msrf_mmaction train "$1" --verbose --processes "$2" "${@:3}"
