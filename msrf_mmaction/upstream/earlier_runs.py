"""mmengine lets a run overwrite or delete another run's checkpoints.

A new run in a used work folder writes over the files there, and leaves the old `best_*.pth`
beside its own. A run that resumes in another folder deletes the original's best checkpoint.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.fileio import LocalBackend
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner

from .patching import around


def _claim_folder(before_train: Callable[..., None], hook: Any, runner: Runner) -> None:
    before_train(hook, runner)

    def here(path: str | None) -> str | None:
        return path and hook.file_backend.join_path(hook.out_dir, os.path.basename(path))

    if hasattr(hook, 'best_ckpt_path'):
        hook.best_ckpt_path = here(hook.best_ckpt_path)
    for metric, path in getattr(hook, 'best_ckpt_path_dict', {}).items():
        hook.best_ckpt_path_dict[metric] = here(path)

    if runner.iter == 0 and is_main_process() and isinstance(hook.file_backend, LocalBackend):
        patterns = ('epoch_*.pth', 'iter_*.pth', 'best_*.pth', 'last_checkpoint')
        earlier = vars(runner).setdefault('earlier_files', {})
        earlier[hook.out_dir] = [
            path for pattern in patterns for path in Path(hook.out_dir).glob(pattern)
        ]


def _make_room(save: Callable[..., None], runner: Runner, *args: Any, **kwargs: Any) -> None:
    """Only at the first save: a start by mistake, if it is stopped in time, changes nothing."""
    for folder, paths in vars(runner).pop('earlier_files', {}).items():
        if paths := list(filter(os.path.lexists, paths)):
            aside = Path(folder, f'before_{runner.timestamp}')
            while aside.exists():  # runs in one process can start within a second
                aside = aside.with_name(f'{aside.name}_')
            aside.mkdir()
            for path in paths:
                path.rename(aside / path.name)
            runner.logger.info(f"An earlier run's checkpoints are now in {aside}.")
    save(runner, *args, **kwargs)


def repair() -> None:
    around(CheckpointHook, 'before_train')(_claim_folder)
    around(Runner, 'save_checkpoint')(_make_room)
