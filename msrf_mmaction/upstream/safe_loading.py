"""Checkpoints must open under `weights_only=True`, and must never open without it."""

import os
import pickle
import re
import struct
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmengine.infer import BaseInferencer
from mmengine.logging import HistoryBuffer
from mmengine.optim import OneCycleParamScheduler
from mmengine.runner import CheckpointLoader

from ..errors import InputError
from .patching import around

_NAMED = r'(torchvision|modelzoo|open-?mmlab|mmcls)://'
_FORCE, _FORBID = 'TORCH_FORCE_WEIGHTS_ONLY_LOAD', 'TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD'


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


def _cause(filename: str, error: Exception) -> str:
    if isinstance(error, KeyError) and re.match(_NAMED, filename):
        return 'no published weights have that name.'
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
            with _weights_only():
                checkpoint = load(cls, os.fspath(filename), *args, **kwargs)
        except (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, struct.error) as error:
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
