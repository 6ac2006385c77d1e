"""Fetching an ONNX export once."""

import hashlib
import tempfile
from http.client import HTTPException
from pathlib import Path
from zipfile import BadZipFile

import torch

from ..errors import InputError


def is_url(source: str) -> bool:
    return source.startswith(('http://', 'https://'))


def local_onnx(source: str) -> Path:
    """Return the file for a path, or for the URL of an export or of OpenMMLab's zip around one."""
    if not is_url(source):
        if not Path(source).is_file():
            raise InputError(f'{source}: there is no such file.')
        return Path(source)
    from rtmlib.tools.file import download_checkpoint

    # rtmlib's own cache goes by the last part of the URL, and keeps a zip that was cut short.
    cache = Path(torch.hub.get_dir(), 'msrf_poses')
    path = (
        cache / f'{Path(source).stem[:80]}-{hashlib.sha256(source.encode()).hexdigest()[:16]}.onnx'
    )
    if not path.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                Path(download_checkpoint(source, scratch)).replace(path)
        except (OSError, HTTPException, BadZipFile, UnboundLocalError) as error:
            # The last is how rtmlib reports a zip without a model.
            cause = 'it holds no end2end.onnx' if isinstance(error, UnboundLocalError) else error
            raise InputError(
                f'{source} could not be fetched ({cause}). Download and unzip it yourself, and '
                'give the .onnx file as --model or --detector.'
            ) from error
    return path
