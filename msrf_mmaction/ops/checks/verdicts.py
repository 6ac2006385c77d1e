"""Reaches each verdict once for a machine, and keeps it on disk.

Processes that need the same verdict share it through a file lock. They exchange no messages, so
one rank of a distributed run can never leave the others waiting for longer than the time limit.
"""

import hashlib
import json
import logging
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock, Timeout

from ...core.atomic import atomic_path
from ...core.cache import cache_folder
from .machine import fingerprint
from .process import Verdict, failure, run_trial

SECONDS_FOR_ALL_CHECKS = 120.0
_OUT_OF_TIME = Verdict(False, 'the checks ran out of time; the next run resumes', is_final=False)


class Check(NamedTuple):
    path: str
    """The fast path's name in messages, such as 'CPU kernels'."""
    subject: str
    """The layer or type that is checked. It identifies the verdict."""
    device: torch.device
    trial: str
    """The function that the subprocess calls, as 'module:function'. It returns a `Verdict`."""
    arguments: tuple


@dataclass
class _ThisProcess:
    seconds_checking: float = 0
    seconds_without_waiting: float = 0
    said: set[str] = field(default_factory=set)


_state = _ThisProcess()
_may_wait = ContextVar('may_wait', default=True)


@contextmanager
def without_waiting(seconds: float = 60) -> Iterator[None]:
    """In this block, use torch's operators where there is no verdict yet.

    After such blocks have taken `seconds` in all, the job is long enough to gain from waiting.
    """
    token = _may_wait.set(_may_wait.get() and _state.seconds_without_waiting >= seconds)
    start = time.monotonic()
    try:
        yield
    finally:
        _state.seconds_without_waiting += time.monotonic() - start
        _may_wait.reset(token)


def say_once(message: str) -> None:
    if message not in _state.said:
        _state.said.add(message)
        logging.getLogger(__name__).warning(message)


def reach_verdict(check: Check) -> Verdict | None:
    """Return the stored verdict, or run the trial. Return None rather than wait, if so asked."""
    name = hashlib.sha256(f'{check.path} {check.subject}'.encode()).hexdigest()[:16]
    file = _folder(check.device) / f'{name}.json'
    if stored := _read(file):
        return stored[1]
    if not _may_wait.get():
        return None
    say_once(
        f'Compiling and checking the {check.path} for this machine. This happens once, and takes '
        'at most two minutes.'
    )
    start = time.monotonic()
    try:
        return _check_in_turn(check, file, start + SECONDS_FOR_ALL_CHECKS - _state.seconds_checking)
    finally:
        _state.seconds_checking += time.monotonic() - start


def _check_in_turn(check: Check, file: Path, deadline: float) -> Verdict:
    with ExitStack() as stack:
        try:
            lock = FileLock(file.with_suffix('.lock'), max(0, deadline - time.monotonic()))
            stack.enter_context(lock)
        except Timeout:
            return _OUT_OF_TIME
        except OSError:  # with a read-only cache, each process checks for itself
            pass
        if stored := _read(file):
            return stored[1]
        verdict = _run(check, deadline - time.monotonic())
        if verdict.is_final:
            with suppress(OSError), atomic_path(file) as partial:
                partial.write_text(json.dumps({'subject': check.subject, **verdict._asdict()}))
        return verdict


def _run(check: Check, seconds: float) -> Verdict:
    if seconds <= 0:
        return _OUT_OF_TIME
    torch.cuda.empty_cache()  # makes room on the card for the subprocess
    try:
        return run_trial(check.trial, check.arguments, seconds)
    except subprocess.TimeoutExpired:
        if seconds < SECONDS_FOR_ALL_CHECKS / 2:  # earlier checks left it too little time
            return _OUT_OF_TIME
        return Verdict(False, f'the check did not finish in {seconds:.0f} s')
    except OSError as error:  # no subprocess or temporary folder could be made
        return failure(error)._replace(is_final=False)


def stored_verdicts(device: torch.device) -> dict[str, Verdict]:
    """The verdicts that hold for this device, by their subjects."""
    return dict(filter(None, map(_read, sorted(_folder(device).glob('*.json')))))


def forget_failures(device: torch.device) -> None:
    """Let the checks that broke off run again. The cause, such as an overload, may be gone."""
    for file in _folder(device).glob('*.json'):
        if (stored := _read(file)) and not stored[1].measurements:
            with suppress(OSError):
                file.unlink()


def _folder(device: torch.device) -> Path:
    return cache_folder('verdicts') / fingerprint(device)


def _read(file: Path) -> tuple[str, Verdict] | None:
    try:
        fields = json.loads(file.read_bytes())
        return fields.pop('subject'), Verdict(**fields)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):  # missing or damaged
        return None
