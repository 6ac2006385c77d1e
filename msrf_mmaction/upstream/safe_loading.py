"""Loads every checkpoint with `weights_only=True`, so that no file can run code.

It also verifies a checkpoint's checksums, which torch ignores.
"""

import os
import pickle
import re
import struct
import zipfile
from collections import OrderedDict
from contextlib import ExitStack
from functools import partial, wraps
from typing import IO, Any

import numpy as np
import torch
from mmengine.infer import BaseInferencer
from mmengine.logging import HistoryBuffer
from mmengine.optim import OneCycleParamScheduler
from mmengine.runner import CheckpointLoader

from ..core.errors import InputError
from .patching import Original, around, record, replaced

_ZOO_SCHEMES = r'(torchvision|modelzoo|open-?mmlab|mmcls)://'
_FOLDER_FLAG = 0x10  # torch leaves the tensor of such a zip entry uninitialised
_BAD_FILE_ERRORS = (
    *(pickle.UnpicklingError, zipfile.BadZipFile, struct.error),
    *(EOFError, LookupError, RuntimeError, UnicodeDecodeError),
)
_PICKLED_METHODS = [
    *((HistoryBuffer, name) for name in ('min', 'max', 'mean', 'current')),
    *((OneCycleParamScheduler, name) for name in ('_annealing_cos', '_annealing_linear')),
]


class MissingCheckpointError(InputError, FileNotFoundError):
    """`msrf` shows this without a traceback, and code that expects the stock error still works."""


def _known_method(owner: Any, name: str) -> Any:
    """Replace `getattr` during unpickling, and allow only the methods that mmengine pickles."""
    if (owner, name) not in _PICKLED_METHODS:
        raise pickle.UnpicklingError(f'refused to look up the attribute {name!r}')
    return getattr(owner, name)


def _data_types() -> list[Any]:
    """The types that mmengine's checkpoints hold besides tensors and plain containers."""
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


def _checked_torch_load(load: Original, f: Any, *args: Any, **kwargs: Any) -> Any:
    """Replace `torch.load`, which mmengine's loaders call with a path or an open file."""
    with ExitStack() as stack:
        file = stack.enter_context(open(f, 'rb')) if isinstance(f, str | os.PathLike) else f
        start = file.tell()
        if file.read(4) == b'PK\x03\x04':  # files from before torch 1.6 have no checksums
            _check_zip(file)
        file.seek(start)
    return load(f, *args, **kwargs | {'weights_only': True})


def _cause(filename: str, error: Exception) -> str:
    if isinstance(error, KeyError) and re.match(_ZOO_SCHEMES, filename):
        return 'no published weights have that name.'
    if isinstance(error, zipfile.BadZipFile):
        return f'it is damaged ({error}). Copy or fetch it again, or use an earlier checkpoint.'
    if 'legacy .tar format' in str(error):
        return (
            "torch's old tar format cannot be loaded safely. For an ImageNet ResNet, take the same "
            'weights by name, such as torchvision://resnet50.'
        )
    # Leave out the start of torch's message, which advises weights_only=False.
    detail = re.split(r'\. |\n', str(error).rpartition('WeightsUnpickler error:')[2].strip())[0]
    return (
        'it is damaged, is not a checkpoint, or holds objects that could run code '
        f'({detail or type(error).__name__}). Fetch it again, or have its author save the state '
        'dict alone.'
    )


def _safe_loader(find_loader: Original, cls: type, path: Any) -> Any:
    """Load only data from a checkpoint, and refuse a damaged one, whichever loader reads it."""
    loader = find_loader(cls, os.fspath(path))

    @wraps(loader)
    def load(filename: Any, map_location: Any) -> Any:
        filename = os.fspath(filename)
        try:
            with replaced(torch, 'load', partial(_checked_torch_load, torch.load)):
                checkpoint = loader(filename, map_location)
        except torch.OutOfMemoryError:
            raise
        except FileNotFoundError as error:
            if error.filename not in (None, filename):  # some other file, such as a cache folder
                raise
            raise MissingCheckpointError(f'{filename} does not exist.') from error
        except _BAD_FILE_ERRORS as error:
            raise InputError(f'{filename} was not loaded: {_cause(filename, error)}') from error
        if isinstance(checkpoint, dict) and isinstance(checkpoint.get('meta'), dict):
            checkpoint['meta'].pop('config', None)  # Runner.resume would execute it
        return checkpoint

    return load


def _need_config(init: Original, self: Any, cfg: Any, weights: Any, *args: Any, **kw: Any) -> Any:
    """Never execute the config that is stored in a checkpoint."""
    if not cfg:
        raise InputError(
            f'Give the inferencer a config file: the config inside {weights} is Python code, '
            'and is never run.'
        )
    return init(self, cfg, weights, *args, **kw)


def repair() -> None:
    record('torch.serialization safe globals', "Allow mmengine's logs and NumPy values.")
    torch.serialization.add_safe_globals(_data_types())
    around(CheckpointLoader, '_get_checkpoint_loader', _safe_loader)
    around(BaseInferencer, '_init_model', _need_config)
