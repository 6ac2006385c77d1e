"""Checkpoints must open under `weights_only=True`, and must never open without it.

torch also ignores a checkpoint's checksums, and would load damaged weights.
"""

import os
import pickle
import re
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
import torch
from mmengine.infer import BaseInferencer
from mmengine.logging import HistoryBuffer
from mmengine.optim import OneCycleParamScheduler
from mmengine.runner import CheckpointLoader

from ..core.errors import InputError
from .patching import around, replaced

_NAMED = r'(torchvision|modelzoo|open-?mmlab|mmcls)://'
_FORCE, _FORBID = 'TORCH_FORCE_WEIGHTS_ONLY_LOAD', 'TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD'
_FOLDER_FLAG = 0x10  # torch leaves the tensor of such a zip entry uninitialised
_BAD_FILE_ERRORS = (
    *(pickle.UnpicklingError, zipfile.BadZipFile, struct.error),
    *(EOFError, LookupError, RuntimeError, UnicodeDecodeError),
)
_PICKLED_METHODS = [
    *((HistoryBuffer, name) for name in ('min', 'max', 'mean', 'current')),
    *((OneCycleParamScheduler, name) for name in ('_annealing_cos', '_annealing_linear')),
]


def _known_method(owner: Any, name: str) -> Any:
    """Stand in for `getattr`, through which pickles name methods."""
    if (owner, name) not in _PICKLED_METHODS:
        raise pickle.UnpicklingError(f'refused to look up the attribute {name!r}')
    return getattr(owner, name)


def _data_types() -> list[Any]:
    """What mmengine's checkpoints hold beside tensors and plain containers."""
    rebuild_array: Any = np.zeros(0).__reduce__()[0]
    rebuild_scalar: Any = np.float64(0).__reduce__()[0]
    return [
        HistoryBuffer,
        OneCycleParamScheduler,
        (_known_method, 'builtins.getattr'),
        (OrderedDict, 'mmengine.config.config.ConfigDict'),
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in '?SU' + np.typecodes['AllInteger'] + 'efd'},
        *(
            (rebuild, f'numpy.{core}.multiarray.{rebuild.__name__}')
            for rebuild in (rebuild_array, rebuild_scalar)
            for core in ('core', '_core')
        ),
    ]


@contextmanager
def _weights_only() -> Iterator[None]:
    """Overrule the `weights_only` argument, whichever of mmengine's loaders calls torch."""
    before = {name: os.environ.pop(name) for name in (_FORCE, _FORBID) if name in os.environ}
    os.environ[_FORCE] = '1'
    try:
        yield
    finally:
        os.environ.pop(_FORCE, None)
        os.environ.update(before)


def _check_zip(file: IO[bytes]) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                if entry.file_size and entry.external_attr & _FOLDER_FLAG:
                    raise zipfile.BadZipFile(f'{entry.filename} is marked as a folder')
                if entry.CRC:  # torch can be told to save without checksums
                    with archive.open(entry) as content:
                        while content.read(1 << 20):  # compares the checksum at the end
                            pass
    except Exception as error:  # a damaged archive fails with nearly any exception
        raise zipfile.BadZipFile(str(error)) from error


def _load_undamaged(load: Callable[..., Any], f: Any, *args: Any, **kwargs: Any) -> Any:
    """Stand in for `torch.load`, which every loader calls with a path or an open file."""
    with ExitStack() as stack:
        file = stack.enter_context(open(f, 'rb')) if isinstance(f, str | os.PathLike) else f
        start = file.tell()
        if file.read(4) == b'PK\x03\x04':  # files from before torch 1.6 have no checksums
            _check_zip(file)
        file.seek(start)
    return load(f, *args, **kwargs)


def _cause(filename: str, error: Exception) -> str:
    if isinstance(error, KeyError) and re.match(_NAMED, filename):
        return 'no published weights have that name.'
    if isinstance(error, zipfile.BadZipFile):
        return f'it is damaged ({error}). Copy or fetch it again, or use an earlier checkpoint.'
    if 'legacy .tar format' in str(error):
        return (
            "torch's old tar format cannot be loaded safely. For an ImageNet ResNet, take the same "
            'weights by name, such as torchvision://resnet50.'
        )
    # torch's own text starts by advising weights_only=False.
    detail = re.split(r'\. |\n', str(error).rpartition('WeightsUnpickler error:')[2].strip())[0]
    return (
        'it is damaged, is not a checkpoint, or holds objects that could run code '
        f'({detail or type(error).__name__}). Fetch it again, or have its author save the state '
        'dict alone.'
    )


def repair() -> None:
    torch.serialization.add_safe_globals(_data_types())

    @around(CheckpointLoader, 'load_checkpoint')
    def load_data_only(
        load: Callable[..., Any], cls: type, filename: Any, *args: Any, **kwargs: Any
    ) -> Any:
        try:
            with _weights_only(), replaced(torch, 'load', partial(_load_undamaged, torch.load)):
                checkpoint = load(cls, os.fspath(filename), *args, **kwargs)
        except _BAD_FILE_ERRORS as error:
            if isinstance(error, torch.OutOfMemoryError):
                raise
            raise InputError(
                f'{filename} was not loaded: {_cause(os.fspath(filename), error)}'
            ) from error
        if isinstance(checkpoint, dict) and isinstance(checkpoint.get('meta'), dict):
            checkpoint['meta'].pop('config', None)  # Runner.resume would execute it
        return checkpoint

    @around(BaseInferencer, '_init_model')
    def need_config(
        init: Callable[..., Any], self: Any, cfg: Any, weights: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if not cfg:
            raise InputError(
                f'Give the inferencer a config file: the config inside {weights} is Python code, '
                'and is never run.'
            )
        return init(self, cfg, weights, *args, **kwargs)
