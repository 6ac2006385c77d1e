"""Checks and adapts, with `fit_weights`, each checkpoint loaded into one of our models.

mmengine only warns about weights that do not fit, and then trains or tests regardless.
"""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from types import UnionType
from typing import Any

from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.runner import CheckpointLoader, checkpoint
from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

from ..checkpoints.fitting import State, fit_weights
from ..checkpoints.streams import fit_streams
from ..core.errors import InputError
from ..core.state_dicts import weights_in
from ..models.msrf_resnet import MSRFP3DResNet
from ..models.multi_scale import MultiScale
from ..models.two_stream import TwoStreamDilated3D
from ..upstream.patching import Original, around

Purpose = Enum('Purpose', ['START', 'RESUME', 'PREDICT'])
_purpose = ContextVar('purpose', default=Purpose.PREDICT)
# mmengine renames and copies a state dict on its way to the model, but keeps the tensors.
_file_of_tensor = WeakTensorKeyDictionary()


@contextmanager
def loading_to(purpose: Purpose) -> Iterator[None]:
    """Say what the checkpoints loaded in this block are for, which decides how they must fit."""
    token = _purpose.set(purpose)
    try:
        yield
    finally:
        _purpose.reset(token)


def _load_files(load: Original, cls: type, filename: Any, *args: Any, **kwargs: Any) -> Any:
    """Remember each tensor's file, and join a list of checkpoints, such as one for each stream."""
    if not isinstance(filename, list | tuple):
        content = load(cls, filename, *args, **kwargs)
        with suppress(InputError):  # mmengine also loads files without weights this way
            for value in weights_in(content, filename).values():
                if isinstance(value, Tensor):
                    _file_of_tensor[value] = filename
        return content
    joined: State = {}
    for name in filename:
        weights = weights_in(_load_files(load, cls, name, *args, **kwargs), name)
        if shared := joined.keys() & weights.keys():
            raise InputError(f'Cannot join {filename}: more than one of them holds {min(shared)}.')
        joined |= weights
    return {'state_dict': joined}


def _modules_by_prefix(model: nn.Module, kind: type | UnionType) -> dict[str, Any]:
    """The model's modules of one kind, by the prefix of their keys."""
    return {
        name and f'{name}.': part for name, part in model.named_modules() if isinstance(part, kind)
    }


def _load_fitted(
    load: Original, module: nn.Module, state_dict: State, *args: Any, **kwargs: Any
) -> None:
    """Adapt weights to one of our models, or refuse them. Other models load as usual."""
    if isinstance(module, BaseTTAModel) or is_model_wrapper(module):  # keys omit the wrapper
        return checkpoint.load_state_dict(module.module, state_dict, *args, **kwargs)
    backbones = _modules_by_prefix(module, MSRFP3DResNet | MultiScale)
    pairs = _modules_by_prefix(module, TwoStreamDilated3D)
    if not (backbones or pairs):
        return load(module, state_dict, *args, **kwargs)
    tensors = (value for value in state_dict.values() if isinstance(value, Tensor))
    files = ' and '.join(
        dict.fromkeys(str(_file_of_tensor.get(tensor, 'the checkpoint')) for tensor in tensors)
    )
    # A backbone alone predicts nothing, so its weights are always a starting point.
    for_training = _purpose.get() is Purpose.START or '' in backbones
    weights = dict(state_dict)
    try:
        for prefix, pair in pairs.items():
            weights = fit_streams(module, prefix, pair, weights, for_training=for_training)
        fitted: Any = OrderedDict(
            fit_weights(module, backbones, weights, for_training=for_training)
        )
        lacks_weights = dict(module.named_parameters()).keys() - fitted.keys()
        if lacks_weights and _purpose.get() is Purpose.RESUME:
            raise InputError(
                'Its run had no learned scale weights, so its optimiser cannot resume here. Start '
                'a new run from it: --cfg-options load_from=PATH, without --resume.'
            )
    except InputError as error:
        raise InputError(f'Cannot use {files or "the checkpoint"}. {error}') from None
    fitted._metadata = getattr(state_dict, '_metadata', None)
    load(module, fitted, *args, **kwargs)


def install() -> None:
    around(CheckpointLoader, 'load_checkpoint', _load_files)
    around(checkpoint, 'load_state_dict', _load_fitted)
