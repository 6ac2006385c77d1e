"""Writing a file so that readers see all of it or none."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, and move it to `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f'.partial-{uuid.uuid4().hex}{target.suffix}')
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
