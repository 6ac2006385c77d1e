"""Only one run at a time may train in a folder.

The operating system frees the lock when its holder dies, and `filelock` closes it in forked data
workers, so a killed run leaves nothing to clean up.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout
from mmengine import dist
from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner

from ...core.errors import InputError
from ...upstream.patching import Original, around

LOCK = '.train.lock'


def _folders(runner: Runner) -> list[str]:
    """The work folder, and the local folders that CheckpointHook's `out_dir` leads to."""
    folders = [runner.work_dir]
    for hook in runner.hooks:
        if isinstance(hook, CheckpointHook) and hook.out_dir not in (None, runner.work_dir):
            folders.append(os.path.join(hook.out_dir, os.path.basename(runner.work_dir)))
    return sorted({os.path.realpath(folder) for folder in folders if '://' not in folder})


def _lock_all(folders: list[str], locks: ExitStack) -> str | None:
    """Lock the folders. If another run has locked one, stop and return that folder."""
    for folder in folders:
        try:
            locks.enter_context(FileLock(os.path.join(folder, LOCK), blocking=False))
        except Timeout:
            return folder
    return None


@contextmanager
def locked(runner: Runner) -> Iterator[None]:
    """Lock the run's folders. This is no hook, because an exception skips a hook's clean-up."""
    with ExitStack() as locks:
        # Only rank 0 writes checkpoints, but every rank must stop if it cannot.
        busy = [_lock_all(_folders(runner), locks) if runner.rank == 0 else None]
        dist.broadcast_object_list(busy)
        if busy[0]:
            raise InputError(
                f'Another run is training in {busy[0]}. Wait for it to end, or give this run '
                'another --work-dir.'
            )
        yield


def _dump_config(dump: Original, runner: Runner, *, replace: bool = False) -> None:
    """Keep a test or a refused run from overwriting the config that a training run saved."""
    marks = (os.path.join(runner.work_dir, name) for name in (LOCK, 'last_checkpoint'))
    if replace or not any(map(os.path.exists, marks)):
        dump(runner)


class DumpConfigHook(Hook):
    """Writes the config into the work folder once the run has passed every check."""

    priority = 'LOWEST'

    def before_train(self, runner: Runner) -> None:
        runner.dump_config(replace=True)


def install() -> None:
    around(Runner, 'dump_config', _dump_config)
