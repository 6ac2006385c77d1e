#!/usr/bin/env bash
# Runs `msrf TOOL` as a Slurm job: _slurm.sh TOOL PARTITION JOB_NAME [arguments of the tool]
set -euo pipefail
source "$(dirname "$0")/_python.sh"
tasks=${GPUS:-8}
per_node=${GPUS_PER_NODE:-$((tasks < 8 ? tasks : 8))}
export MASTER_PORT=${PORT:-${MASTER_PORT:-$((20000 + RANDOM % 10000))}}
read -ra extra <<<"${SRUN_ARGS:-}"
exec srun --partition="$2" --job-name="$3" --kill-on-bad-exit=1 \
    --ntasks="$tasks" --ntasks-per-node="$per_node" --gres="gpu:$per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" ${extra[@]+"${extra[@]}"} \
    "$PYTHON" -u -m msrf_mmaction "$1" --verbose "${@:4}" --launcher=slurm
