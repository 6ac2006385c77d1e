"""Checkpoints must open under `weights_only=True`, and must never open without it."""

import os
import pickle
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmengine.infer import BaseInferencer
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from ..errors import InputError
from .patching import around

_FORCE, _FORBID = 'TORCH_FORCE_WEIGHTS_ONLY_LOAD', 'TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD'


def _history_statistic(owner: Any, name: str) -> Any:
    """Stand in for `getattr`, through which pickles name a log buffer's methods."""
    if owner is not HistoryBuffer or name not in ('min', 'max', 'mean', 'current'):
        raise pickle.UnpicklingError(f'refused to look up the attribute {name!r}')
    return getattr(HistoryBuffer, name)


def _data_types() -> list[Any]:
    """What mmengine's checkpoints hold beside tensors and plain containers."""
    rebuild_array: Any = np.zeros(0).__reduce__()[0]
    rebuild_scalar: Any = np.float64(0).__reduce__()[0]
    return [
        HistoryBuffer,
        (_history_statistic, 'builtins.getattr'),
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


def repair() -> None:
    torch.serialization.add_safe_globals(_data_types())

    @around(CheckpointLoader, 'load_checkpoint')
    def load_data_only(
        load: Callable[..., Any], cls: type, filename: Any, *args: Any, **kwargs: Any
    ) -> Any:
        try:
            with _weights_only():
                checkpoint = load(cls, os.fspath(filename), *args, **kwargs)
        except (pickle.UnpicklingError, EOFError, IndexError, RuntimeError) as error:
            # torch's own text starts by advising weights_only=False.
            cause = str(error).rpartition('WeightsUnpickler error:')[2].strip().partition('. ')[0]
            raise InputError(
                f'{filename} was not loaded: it is damaged, is not a checkpoint, or holds objects '
                f'that could run code ({cause or type(error).__name__}). Fetch it again, or have '
                'its author save the state dict alone.'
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
