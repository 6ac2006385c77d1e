"""The start of a file's SHA-256 in its name, as torch hub and OpenMMLab write it."""

import hashlib
import re
import warnings
from pathlib import Path

from ..errors import InputError

_HASH = re.compile(r'(?P<label>sha256)?-(?P<digits>[0-9a-f]{8,64})\.[a-z]+$')


def sha256(path: Path) -> str:
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()


def hashed_name(stem: str, path: Path) -> str:
    """The label tells this hash from a date or a commit."""
    return f'{stem}_sha256-{sha256(path)[:8]}{path.suffix}'


def hash_in(name: str) -> str:
    """Return the hash that a file name carries, or ''. A bare number is a date or a step."""
    found = _HASH.search(name)
    return found['digits'] if found and (found['label'] or not found['digits'].isdigit()) else ''


def fits_name(path: Path, name: str) -> bool:
    expected = hash_in(name)
    return not expected or sha256(path).startswith(expected)


def check_hash(path: Path, source: str, *, name: str, downloaded: bool) -> None:
    """Refuse a file that differs from its name. Users' own files may end in any hex digits."""
    if fits_name(path, name):
        return
    fault = f'its name has the hash {hash_in(name)}, but its SHA-256 starts {sha256(path)[:8]}'
    if f'sha256-{hash_in(name)}' in name:
        raise InputError(
            f'{source} was not loaded: {fault}. It is damaged or was changed. Fetch it again.'
        )
    if downloaded:
        raise InputError(
            f'{source} was not loaded: {fault}. It is damaged, was changed or is misnamed. If you '
            'trust it, download it yourself and give its path.'
        )
    warnings.warn(
        f'{source} does not end in its own hash. If it is a download, fetch it again.', stacklevel=1
    )
