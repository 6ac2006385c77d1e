"""Writing a file atomically, so that readers never see it half written."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .files import PathLike

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and move it to `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f'.partial-{uuid.uuid4().hex}{target.suffix}')
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        # Name the target: a failed write names no file, and a failed open names the temporary one.
        if partial.name in str(error.filename) or (error.errno in _NO_ROOM and not error.filename):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        with suppress(OSError):  # the file was moved, or the folder is read-only
            partial.unlink()
