"""Downloads and caches a file from a URL or Hugging Face, and checks the hash in its name."""

import hashlib
import os
import re
import sys
import warnings
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError
from urllib.parse import urlparse

import torch
from filelock import FileLock

from ..core.atomic import atomic_path
from ..core.errors import InputError
from .hashes import check_hash, fits_name, hash_in, is_published

_HUB_SOURCE = re.compile(r'hf://(?P<repo>[\w.-]+/[\w.-]+)(@(?P<revision>[^/]+))?(/(?P<file>.+))?')


def _fetch(url: str, name: str, path: Path) -> bool:
    """Download to `path` unless a valid copy is there. Return whether it was downloaded."""

    def is_cached() -> bool:
        if not path.is_file():
            return False
        if is_published(name):
            return fits_name(path, name)
        check_hash(path, f'{url}, cached as {path},', name=name)  # at most a warning
        return True

    if is_cached():  # before the lock, as the cache may be read-only
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f'{path}.lock'):  # so that only one process downloads
        if is_cached():
            return False
        with atomic_path(path) as partial:
            torch.hub.download_url_to_file(url, str(partial), progress=sys.stderr.isatty())
            check_hash(partial, url, name=name)
    return True


def from_url(url: str) -> tuple[Path, bool]:
    """Return the cached file, and whether it was downloaded just now."""
    cache, name = Path(torch.hub.get_dir(), 'checkpoints'), ''
    try:
        name = PurePosixPath(urlparse(url).path).name
        # torch caches by file name alone, which would confuse two servers' latest.pth.
        prefix = '' if hash_in(name) else f'{hashlib.sha256(url.encode()).hexdigest()[:16]}_'
        path = cache / f'{prefix}{name}'
        return path, _fetch(url, name, path)
    except InputError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        # On offline machines, users put weights into torch's cache under their plain names.
        if not (hash_in(name) or isinstance(error, HTTPError)) and os.path.isfile(cache / name):
            warnings.warn(f'{url} is unreachable, so {cache / name} is used.', stacklevel=1)
            return cache / name, False
        raise InputError(
            f'{url} could not be fetched ({error}). Download it yourself and give its path.'
        ) from error


def split_hub_source(source: str) -> tuple[str, str | None, str | None]:
    """Return the repository, the revision and the file of hf://OWNER/NAME[@REVISION][/FILE]."""
    parts = _HUB_SOURCE.fullmatch(source.rstrip('/'))
    if not parts:
        raise InputError(f'{source} is not of the form hf://OWNER/NAME[@REVISION][/FILE].')
    return parts['repo'], parts['revision'], parts['file']


def from_hub(repo: str, file: str, revision: str | None = None, *, advice: str = '') -> Path:
    from huggingface_hub import hf_hub_download  # slow to import, and rarely needed

    try:
        path = Path(hf_hub_download(repo, file, revision=revision))
    except Exception as error:  # its HTTP and Xet clients raise their own proxy and timeout errors
        raise InputError(
            f'{repo} is not a file here, and its {file} could not be fetched from huggingface.co. '
            f'Check the name, or {advice or "download it and give its path"}.\n{error}'
        ) from error
    check_hash(path, f'{file} of {repo}, cached as {path.resolve()},', name=file)
    return path
