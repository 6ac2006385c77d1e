"""Writes and checks the SHA-256 prefix in a file's name, as in torch hub and OpenMMLab."""

import hashlib
import re
import warnings
from pathlib import Path

from ..core.errors import InputError

_HASH = re.compile(r'(?P<label>sha256)?-(?P<digits>[0-9a-f]{8,64})\.[a-z]+$')


def sha256(path: Path) -> str:
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()


def hashed_name(stem: str, path: Path) -> str:
    """Return a file name with the hash. The 'sha256' label distinguishes it from a date."""
    return f'{stem}_sha256-{sha256(path)[:8]}{path.suffix}'


def hash_in(name: str) -> str:
    """Return the hash that a file name carries, or ''. A bare number is a date or a step."""
    found = _HASH.search(name)
    return found['digits'] if found and (found['label'] or not found['digits'].isdigit()) else ''


def is_published(name: str) -> bool:
    """Whether `hashed_name` made the name. Other names may end in a commit or a stale hash."""
    found = _HASH.search(name)
    return bool(found and found['label'])


def fits_name(path: Path, name: str) -> bool:
    expected = hash_in(name)
    return not expected or sha256(path).startswith(expected)


def check_hash(path: Path, source: str, *, name: str) -> None:
    """Compare a file with the hash in its name. Raise for a published file, otherwise warn."""
    if fits_name(path, name):
        return
    mismatch = f'its name has the hash {hash_in(name)}, but its SHA-256 starts {sha256(path)[:8]}'
    if is_published(name):
        raise InputError(
            f'{source} was not loaded: {mismatch}. It is damaged or was changed. Fetch it again.'
        )
    warnings.warn(f'{source} may be misnamed or changed: {mismatch}.', stacklevel=1)
