#!/usr/bin/env bash
# Reads GPUS, GPUS_PER_NODE, CPUS_PER_TASK, SRUN_ARGS and PORT.
: "${4:?usage: $0 PARTITION JOB_NAME CONFIG CHECKPOINT [options of test.py]}"
exec "$(dirname "$0")/_slurm.sh" test "$@"
