"""Downloading an ONNX model once, and unzipping it if needed."""

import hashlib
import warnings
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import torch
from filelock import FileLock

from ...checkpoints.downloads import from_url
from ...core.atomic import atomic_path
from ...core.errors import InputError


def is_url(source: str) -> bool:
    return source.startswith(('http://', 'https://'))


def _download_model(url: str) -> bytes:
    with warnings.catch_warnings():  # the hash in an OpenMMLab zip's name is its checkpoint's
        warnings.filterwarnings('ignore', '.*may be misnamed')
        download, is_new = from_url(url)
    try:
        if download.suffix.lower() != '.zip':
            return download.read_bytes()
        with ZipFile(download) as archive:
            for name in archive.namelist():
                if Path(name).name == 'end2end.onnx':
                    return archive.read(name)
        raise BadZipFile('it holds no end2end.onnx')
    except BadZipFile as error:
        raise InputError(f'{url} could not be fetched ({error}).') from error
    finally:
        if is_new:  # only the unzipped model is cached, so a truncated zip is downloaded again
            download.unlink()


def local_onnx(source: str) -> Path:
    """Return the local file for a path, or for the URL of an ONNX model or an OpenMMLab zip."""
    if not is_url(source):
        if not Path(source).is_file():
            raise InputError(f'{source}: there is no such file.')
        return Path(source)
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    path = Path(torch.hub.get_dir(), 'msrf_poses', f'{Path(source).stem[:80]}-{digest}.onnx')
    if not path.exists():  # before taking the lock, as the cache may be read-only
        try:
            with FileLock(f'{path}.lock'):
                if not path.exists():
                    with atomic_path(path) as partial:
                        partial.write_bytes(_download_model(source))
        except (InputError, OSError) as error:
            raise InputError(
                f'{error}\nYou can also download and unzip the model yourself, and give its .onnx '
                'file as --model or --detector.'
            ) from error
    return path
