"""Fetching an ONNX export once."""

import hashlib
import shutil
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlparse
from zipfile import BadZipFile, ZipFile

import torch

from ...core.errors import InputError


def is_url(source: str) -> bool:
    return source.startswith(('http://', 'https://'))


def _download(url: str, folder: Path) -> Path:
    # When a download fails, rtmlib's `download_checkpoint` takes a copy from another host.
    from rtmlib.tools.file import download_url_to_file

    download, export = folder / 'download', folder / 'export'
    download_url_to_file(url, download)
    if not urlparse(url).path.lower().endswith('.zip'):
        return download
    with ZipFile(download) as archive:
        names = [name for name in archive.namelist() if Path(name).name == 'end2end.onnx']
        if not names:
            raise BadZipFile('it holds no end2end.onnx')
        with archive.open(names[0]) as packed, export.open('wb') as file:
            shutil.copyfileobj(packed, file)
    return export


def local_onnx(source: str) -> Path:
    """Return the file for a path, or for the URL of an export or of OpenMMLab's zip around one."""
    if not is_url(source):
        if not Path(source).is_file():
            raise InputError(f'{source}: there is no such file.')
        return Path(source)
    # rtmlib's own cache goes by the last part of the URL, and keeps a zip that was cut short.
    cache = Path(torch.hub.get_dir(), 'msrf_poses')
    path = (
        cache / f'{Path(source).stem[:80]}-{hashlib.sha256(source.encode()).hexdigest()[:16]}.onnx'
    )
    if not path.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                _download(source, Path(scratch)).replace(path)
        except (OSError, HTTPException, BadZipFile) as error:
            raise InputError(
                f'{source} could not be fetched ({error}). Download and unzip it yourself, and '
                'give the .onnx file as --model or --detector.'
            ) from error
    return path
