"""Registers mmengine's checkpoint loaders for paths, URLs, Hugging Face, timm and zoo names."""

import os
import re
from pathlib import Path
from typing import Any

from mmengine.runner import CheckpointLoader
from mmengine.runner.checkpoint import load_from_local as stock_load
from safetensors import SafetensorError
from safetensors.torch import load_file

from ..core.errors import InputError
from . import zoo
from .downloads import from_hub, from_url, split_hub_source
from .hashes import check_hash

_FILE_SUFFIXES = ('.pth', '.pt', '.ckpt', '.bin', '.safetensors', '.pkl', '.tar', '.onnx', '.py')


def _read(path: Path, map_location: Any) -> Any:
    if path.suffix != '.safetensors':
        return stock_load(str(path), map_location)
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f'{path} is damaged ({error}). Fetch it again.') from error


def _load_listed(weights: str, map_location: Any) -> Any:
    """Load the `Weights` of a model index entry. They must be a file, never another index."""
    if weights.startswith('hf://') and split_hub_source(weights)[2]:
        return load_from_hugging_face(weights, map_location)
    if weights.startswith(('http://', 'https://')):
        return load_from_http(weights, map_location)
    if not os.path.isfile(weights):
        raise InputError(f'The model index lists {weights}, which is not a file.')
    return load_from_local(weights, map_location)


@CheckpointLoader.register_scheme('', force=True)
def load_from_local(source: str, map_location: Any = None) -> Any:
    """Load a file, a folder that `msrf publish` wrote, a zoo name or a Hugging Face id."""
    path = Path(os.path.expanduser(source))
    if path.is_file():
        check_hash(path, source, name=path.name)
    elif (index := path / zoo.INDEX).is_file():
        return _load_listed(zoo.locate(index, zoo.only_weights(index, source)), map_location)
    elif not source.endswith(_FILE_SUFFIXES):
        if '/' not in source and (weights := zoo.find_weights(source)):
            return _load_listed(weights, map_location)
        if re.fullmatch(r'timm/[\w.-]+', source):
            path = from_hub(source, 'model.safetensors')
        # If the first part is a local folder, this is a mistyped path and not a Hugging Face id.
        elif re.fullmatch(r'\w[\w.-]*/[\w.-]+', source) and not path.parent.exists():
            return load_from_hugging_face(f'hf://{source}', map_location)
    if source and path.is_dir():
        newest = max(path.glob('*.pth'), key=lambda file: file.lstat().st_mtime, default=None)
        example = f', such as {newest}' if newest else ''
        raise InputError(f'{source} is a folder. Name a checkpoint{example}.')
    return _read(path, map_location)


@CheckpointLoader.register_scheme(('http://', 'https://'), force=True)
def load_from_http(url: str, map_location: Any = None) -> Any:
    path, is_new = from_url(url)
    try:
        return _read(path, map_location)
    except Exception:
        if is_new:  # do not keep a truncated download in the cache
            path.unlink(missing_ok=True)
        raise


@CheckpointLoader.register_scheme('hf://', force=True)
def load_from_hugging_face(source: str, map_location: Any = None) -> Any:
    repo, revision, file = split_hub_source(source)
    if file is None:
        index = from_hub(repo, zoo.INDEX, revision, advice=f'name the weights: hf://{repo}/FILE')
        file = zoo.only_weights(index, source)
        if '://' in file:
            return _load_listed(file, map_location)
    return _read(from_hub(repo, file, revision), map_location)
