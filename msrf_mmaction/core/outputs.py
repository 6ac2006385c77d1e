"""Checking output paths before the work starts, so that a bad path wastes no time."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .errors import InputError
from .files import PathLike

VIDEOS = ('.mp4', '.gif', '.webm', '.mkv', '.mov')


def make_work_folder(folder: PathLike) -> None:
    """Create the folder if it is missing, and check that files can be created in it."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f'{folder} cannot be written: {error.strerror}. Choose another folder with --work-dir.'
        ) from error


def check_output(path: PathLike, suffixes: Sequence[str], inputs: Iterable[PathLike] = ()) -> None:
    """Raise unless `path` is writable. Videos and the `inputs` must not be overwritten."""
    target = Path(path)
    if target.suffix.lower() not in suffixes or os.path.isdir(target):
        raise InputError(f'{target} must be a file that ends in {" or ".join(suffixes)}.')
    folder = next(parent for parent in target.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f'{target} cannot be written: {folder} is not a writable folder.')
    try:
        (folder / target.name).lstat()  # raises if the name is too long for this file system
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(f'{target} cannot be written: {error.strerror}.') from error
    if target.exists() and any(os.path.exists(one) and target.samefile(one) for one in inputs):
        raise InputError(f'{target} is one of the inputs. Write to another file.')
    if target.suffix.lower() in VIDEOS and os.path.lexists(target):
        raise InputError(f'{target} exists, and a video is never overwritten. Use another name.')
