"""mmengine deletes old checkpoints first and writes new ones in place, so a kill loses both.

During a save it also turns Ctrl-C into a SyntaxError, or into a warning.
"""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.fileio import LocalBackend, get_file_backend
from mmengine.hooks import CheckpointHook
from mmengine.logging import message_hub
from mmengine.runner import runner

from ..core.atomic import atomic_path
from .patching import around, replaced


class _PostponedRemoval:
    """A file backend that only notes which files are to go."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.outdated: dict[str, int] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.backend, name)

    def remove(self, path: str) -> None:
        self.outdated[path] = os.stat(path).st_ino


def _remove_last(
    save: Callable[..., None], hook: CheckpointHook, *args: Any, until_validated: bool = False
) -> None:
    if not isinstance(hook.file_backend, LocalBackend):
        return save(hook, *args)
    backend = _PostponedRemoval(hook.file_backend)
    with replaced(hook, 'file_backend', backend):
        save(hook, *args)
    vars(hook).setdefault('outdated', {}).update(backend.outdated)
    # If only one checkpoint is kept, the old one stays until validation has tried the new weights.
    if not (until_validated and hook.max_keep_ckpts == 1):
        _remove_outdated(hook)


def _remove_outdated(hook: CheckpointHook) -> None:
    for path, inode in vars(hook).pop('outdated', {}).items():
        # With another inode, the new checkpoint has taken its name.
        if os.path.exists(path) and os.stat(path).st_ino == inode:
            os.remove(path)


def _after_removing(stage: Callable[..., None], hook: Any, *args: Any, **kwargs: Any) -> None:
    _remove_outdated(hook)
    stage(hook, *args, **kwargs)


def _keep_interrupt(format_config: Callable[[Config], str], cfg: Config) -> str:
    try:
        return format_config(cfg)
    except SyntaxError as error:
        if isinstance(error.__context__, KeyboardInterrupt | SystemExit):
            raise error.__context__ from None
        raise


def _warn_unless_interrupted(warn: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """MessageHub warns from inside a bare `except` while it copies its state."""
    if isinstance(caught := sys.exception(), KeyboardInterrupt):
        raise caught
    warn(*args, **kwargs)


def _dump_whole(dump: Callable[..., Any], cfg: Config, file: str | Path | None = None) -> Any:
    if file is None or '://' in str(file):
        return dump(cfg, file)
    with atomic_path(file) as partial:
        return dump(cfg, partial)


def repair() -> None:
    Config.pretty_text = property(functools.partial(_keep_interrupt, Config.pretty_text.fget))
    around(message_hub, 'print_log')(_warn_unless_interrupted)
    around(Config, 'dump')(_dump_whole)
    around(CheckpointHook, '_save_checkpoint')(
        functools.partial(_remove_last, until_validated=True)
    )
    around(CheckpointHook, '_save_best_checkpoint')(_remove_last)
    for stage in ('before_train_iter', 'after_train'):
        around(CheckpointHook, stage)(_after_removing)

    @around(runner, 'save_checkpoint')
    def save_whole(save: Callable[..., None], checkpoint: dict, path: str, **options: Any) -> None:
        if any(options.values()) or not isinstance(get_file_backend(path), LocalBackend):
            return save(checkpoint, path, **options)
        for abandoned in Path(path).parent.glob('.partial-*.pth'):
            abandoned.unlink(missing_ok=True)
        with atomic_path(path) as partial:
            save(checkpoint, str(partial))
            with partial.open('r+b') as written:
                os.fsync(written.fileno())
