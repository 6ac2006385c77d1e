"""Runs a trial in a subprocess, so that a crash or a hang cannot harm the caller."""

import os
import pickle
import pkgutil
import resource
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import short_message

# Registers the package without running its `__init__`, which would import all of MMAction2.
_START = f"""
import importlib.util, sys
sys.path[:] = sys.argv[2:]
spec = importlib.util.find_spec('msrf_mmaction')
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module({__name__!r}).serve(sys.argv[1])
"""
_PACKAGE_PARENT = str(Path(__file__).parents[3])
_SECONDS_TO_OUTLIVE_THE_LIMIT = 5


class Verdict(NamedTuple):
    passed: bool
    reason: str = ''
    """Why the fast path is not used."""
    measurements: str = ''
    tilings: dict[str, list[int]] | None = None
    """The Triton tilings that were checked. No others may run."""
    is_final: bool = True
    """False if the trial lacked memory or time, so that the next run should try again."""


def run_trial(trial: str, arguments: tuple, seconds: float) -> Verdict:
    """Call the function that `trial` names as 'module:function'.

    Raises:
        subprocess.TimeoutExpired: It took longer than `seconds`, and was killed.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / 'job').write_bytes(pickle.dumps((trial, arguments, seconds)))
        with (folder / 'log').open('wb') as log:
            process = subprocess.Popen(
                [sys.executable, '-P', '-c', _START, name, _PACKAGE_PARENT, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            status = process.wait(seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # also any compiler that it started
            process.communicate()
        if status == 0 and (folder / 'verdict').exists():
            return pickle.loads((folder / 'verdict').read_bytes())
        if status < 0:
            reason = f'the check crashed ({signal.strsignal(-status)})'
            # SIGKILL comes from outside, usually because the machine ran out of memory.
            return Verdict(False, reason, is_final=status != -signal.SIGKILL)
        lines = (folder / 'log').read_text(errors='replace').strip().splitlines()
        return Verdict(False, f'the check failed ({lines[-1] if lines else f"status {status}"})')


def serve(folder: str) -> None:
    """The subprocess's side of `run_trial`."""
    trial, arguments, seconds = pickle.loads(Path(folder, 'job').read_bytes())
    threading.Thread(target=_end_with_the_caller, daemon=True).start()
    signal.alarm(int(seconds) + _SECONDS_TO_OUTLIVE_THE_LIMIT)  # a hang may block that thread
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        verdict = pkgutil.resolve_name(trial)(*arguments)
    except Exception as error:
        verdict = failure(error)
    Path(folder, 'verdict').write_bytes(pickle.dumps(verdict))


def _end_with_the_caller() -> None:
    os.read(0, 1)  # returns when the caller's end of the pipe closes
    os.killpg(0, signal.SIGKILL)


def failure(error: Exception) -> Verdict:
    cause = f'{type(error).__name__}: {short_message(error)}'
    lacks_room = any(words in cause for words in ('out of memory', 'MemoryError', 'No space left'))
    return Verdict(False, f'the check failed ({cause})', is_final=not lacks_room)
