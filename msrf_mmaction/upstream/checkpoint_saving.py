"""Makes saving a checkpoint safe against a kill or Ctrl-C.

mmengine deletes the old checkpoint first and writes the new one in place, so a kill loses both.
"""

import os
import sys
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.fileio import LocalBackend, get_file_backend
from mmengine.hooks import CheckpointHook
from mmengine.logging import message_hub
from mmengine.runner import runner

from ..core.atomic import atomic_path
from .patching import Original, around, patch, replaced

_format_config = Config.pretty_text.fget


def _save_then_remove(save: Original, hook: CheckpointHook, *args: Any) -> None:
    """Remove old checkpoints only after the new one is written."""
    if not isinstance(hook.file_backend, LocalBackend):
        return save(hook, *args)
    outdated = {}  # the inode of each file to remove, by path

    def postpone(path: str) -> None:
        outdated[path] = os.stat(path).st_ino

    with replaced(hook.file_backend, 'remove', postpone):
        save(hook, *args)
    vars(hook).setdefault('outdated', {}).update(outdated)
    # If only one checkpoint is kept, the old one stays until validation has tried the new weights.
    if save.__name__ == '_save_best_checkpoint' or hook.max_keep_ckpts != 1:
        _remove_outdated(hook)


def _remove_outdated(hook: CheckpointHook) -> None:
    for path, inode in vars(hook).pop('outdated', {}).items():
        # A different inode means that the new checkpoint was saved under the same name.
        if os.path.exists(path) and os.stat(path).st_ino == inode:
            os.remove(path)


def _remove_postponed(stage: Original, hook: Any, *args: Any, **kwargs: Any) -> None:
    """Remove the old checkpoint that was kept during validation."""
    _remove_outdated(hook)
    stage(hook, *args, **kwargs)


def _pretty_text(cfg: Config) -> str:
    try:
        return _format_config(cfg)
    except SyntaxError as error:
        if isinstance(error.__context__, KeyboardInterrupt | SystemExit):
            raise error.__context__ from None
        raise


def _warn_unless_interrupted(warn: Original, *args: Any, **kwargs: Any) -> None:
    """Raise a Ctrl-C that MessageHub's bare `except` would turn into a warning."""
    if isinstance(caught := sys.exception(), KeyboardInterrupt):
        raise caught
    warn(*args, **kwargs)


def _dump_atomically(dump: Original, cfg: Config, file: str | Path | None = None) -> Any:
    """Write a config file atomically."""
    if file is None or '://' in str(file):
        return dump(cfg, file)
    with atomic_path(file) as partial:
        return dump(cfg, partial)


def _save_atomically(save: Original, checkpoint: dict, path: str, **options: Any) -> None:
    """Write a checkpoint atomically."""
    if any(options.values()) or not isinstance(get_file_backend(path), LocalBackend):
        return save(checkpoint, path, **options)
    for abandoned in Path(path).parent.glob('.partial-*.pth'):
        abandoned.unlink(missing_ok=True)
    with atomic_path(path) as partial:
        save(checkpoint, str(partial))
        with partial.open('r+b') as written:
            os.fsync(written.fileno())


def repair() -> None:
    patch(Config, 'pretty_text', property(_pretty_text), 'Do not turn Ctrl-C into a SyntaxError.')
    around(message_hub, 'print_log', _warn_unless_interrupted)
    around(Config, 'dump', _dump_atomically)
    around(runner, 'save_checkpoint', _save_atomically)
    around(CheckpointHook, '_save_checkpoint', _save_then_remove)
    around(CheckpointHook, '_save_best_checkpoint', _save_then_remove)
    around(CheckpointHook, 'before_train_iter', _remove_postponed)
    around(CheckpointHook, 'after_train', _remove_postponed)
