"""Stops a run from overwriting or deleting another run's checkpoints.

With stock mmengine, a new run in a used work folder overwrites the files there, and leaves the old
`best_*.pth` beside its own. A run that resumes in a copied folder deletes the original's best.
"""

import os
import re
from pathlib import Path
from typing import Any

from mmengine.dist import broadcast_object_list, is_main_process
from mmengine.fileio import LocalBackend
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner
from mmengine.runner import runner as mmengine_runner

from ...upstream.patching import Original, around


def best_checkpoints(hook: CheckpointHook) -> list[str]:
    """Return the path of the hook's best checkpoint so far, or one for each of its metrics."""
    by_metric = getattr(hook, 'best_ckpt_path_dict', {})
    return [path for path in (getattr(hook, 'best_ckpt_path', None), *by_metric.values()) if path]


def _own_checkpoint(runner: Runner) -> str | None:
    """Return the resumed checkpoint, if it is the latest of the work folder."""
    if not (source := getattr(runner, 'resumed_from', None)):
        return None
    latest = mmengine_runner.find_latest_checkpoint(runner.work_dir)
    return latest if latest and Path(source).resolve() == Path(latest).resolve() else None


def _relocate_best(hook: Any, runner: Runner, *, is_own: bool) -> None:
    """Find the resumed run's best checkpoints in this folder, or else forget their scores."""

    def relocated(path: str | None, suffix: str) -> str | None:
        if path and is_own:
            path = hook.file_backend.join_path(hook.out_dir, os.path.basename(path))
            is_there = [is_main_process() and hook.file_backend.exists(path)]
            broadcast_object_list(is_there)  # other nodes may have disks of their own
            if is_there[0]:
                return path
        for name in ('best_score', 'best_ckpt'):
            runner.message_hub.pop_info(name + suffix)
        return None

    if hasattr(hook, 'best_ckpt_path'):
        hook.best_ckpt_path = relocated(hook.best_ckpt_path, '')
    for metric, path in getattr(hook, 'best_ckpt_path_dict', {}).items():
        hook.best_ckpt_path_dict[metric] = relocated(path, f'_{metric}')


def _claim_folder(before_train: Original, hook: Any, runner: Runner) -> None:
    """Find out whether the checkpoints in the folder belong to this run or to an earlier one."""
    own = [_own_checkpoint(runner)]
    broadcast_object_list(own)
    # A second call of train() also continues with the existing files.
    hook.last_ckpt = own[0] or hook.last_ckpt
    is_own = hook.last_ckpt is not None
    if not is_own:
        runner.message_hub.pop_info('keep_ckpt_ids')  # or files with these numbers are deleted
    before_train(hook, runner)
    _relocate_best(hook, runner, is_own=is_own)

    if not is_own and isinstance(hook.file_backend, LocalBackend):
        numbered = re.sub(r'\{.*?\}', '*', hook.filename_tmpl)
        patterns = {numbered, 'epoch_*.pth', 'iter_*.pth', 'best_*.pth', 'last_checkpoint'}
        found = [{path for pattern in patterns for path in Path(hook.out_dir).glob(pattern)}]
        broadcast_object_list(found)  # the ranks must agree on whether the folder is used
        vars(runner).setdefault('earlier_files', {})[hook.out_dir] = found[0]


def _move_earlier_run(save: Original, runner: Runner, *args: Any, **kwargs: Any) -> None:
    """Move an earlier run's checkpoints into a subfolder, just before this run first saves."""
    for folder, paths in vars(runner).pop('earlier_files', {}).items():
        if is_main_process() and (paths := list(filter(os.path.lexists, paths))):
            aside = Path(folder, f'before_{runner.timestamp}')
            while aside.exists():  # runs in one process can start within a second
                aside = aside.with_name(f'{aside.name}_')
            aside.mkdir()
            for path in paths:
                path.rename(aside / path.name)
            runner.logger.info(f"An earlier run's checkpoints are now in {aside}.")
    save(runner, *args, **kwargs)


def install() -> None:
    around(CheckpointHook, 'before_train', _claim_folder)
    around(Runner, 'save_checkpoint', _move_earlier_run)
