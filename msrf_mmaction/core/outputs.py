"""Refusing, before the work is done, a file that cannot or must not be written."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .errors import InputError

VIDEOS = ('.mp4', '.gif', '.webm', '.mkv', '.mov')


def make_work_folder(folder: str | os.PathLike[str]) -> None:
    """Create it if need be, and prove that files can be made in it."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f'{folder} cannot be written: {error.strerror}. Name another folder with --work-dir.'
        ) from error


def check_output(
    path: str | os.PathLike[str],
    suffixes: Sequence[str],
    inputs: Iterable[str | os.PathLike[str]] = (),
) -> None:
    """An existing file passes, unless it is a video or one of the `inputs`."""
    target = Path(path)
    if target.suffix.lower() not in suffixes or os.path.isdir(target):
        raise InputError(f'{target} must be a file that ends in {" or ".join(suffixes)}.')
    folder = next(parent for parent in target.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f'{target} cannot be written: {folder} is not a writable folder.')
    try:
        (folder / target.name).lstat()  # the file system knows which names are too long
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(f'{target} cannot be written: {error.strerror}.') from error
    if target.exists() and any(os.path.exists(one) and target.samefile(one) for one in inputs):
        raise InputError(f'{target} is one of the inputs. Write to another file.')
    if target.suffix.lower() in VIDEOS and os.path.lexists(target):
        raise InputError(f'{target} exists, and a video is never overwritten. Name another.')
