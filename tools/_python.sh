# Sourced by the launchers. Picks the interpreter: $PYTHON, the active venv's, this checkout's
# .venv's, or the one on the PATH.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if [[ -z ${VIRTUAL_ENV:-} && -x $ROOT/.venv/bin/python ]]; then
    PYTHON=${PYTHON:-$ROOT/.venv/bin/python}
fi
PYTHON=${PYTHON:-python}
export PYTHONPATH=$ROOT${PYTHONPATH:+:$PYTHONPATH}
