"""mmengine deletes old checkpoints first and writes new ones in place, so a kill loses both."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.fileio import LocalBackend, get_file_backend
from mmengine.hooks import CheckpointHook
from mmengine.runner import runner

from ..atomic import atomic_path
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


def _remove_last(save: Callable[..., None], hook: CheckpointHook, *args: Any) -> None:
    if not isinstance(hook.file_backend, LocalBackend):
        return save(hook, *args)
    backend = _PostponedRemoval(hook.file_backend)
    with replaced(hook, 'file_backend', backend):
        save(hook, *args)
    for path, inode in backend.outdated.items():
        if os.stat(path).st_ino == inode:  # otherwise the new checkpoint took its name
            os.remove(path)


def repair() -> None:
    around(CheckpointHook, '_save_checkpoint')(_remove_last)
    around(CheckpointHook, '_save_best_checkpoint')(_remove_last)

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
