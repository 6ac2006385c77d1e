"""Passes each checkpoint file that mmengine loads into one of our models through `fit_weights`.

mmengine only warns about weights that do not fit, and then trains or tests regardless.
"""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from enum import Enum
from functools import partial
from typing import Any

from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.runner import CheckpointLoader, FlexibleRunner, Runner, checkpoint
from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

from ..checkpoints.fitting import State, fit_weights
from ..checkpoints.streams import fit_streams
from ..core.errors import InputError
from ..core.state_dicts import weights_in
from ..models.msrf_resnet import MSRFP3DResNet
from ..models.two_stream import TwoStreamDilated3D
from ..upstream.patching import around

_Purpose = Enum('_Purpose', ['START', 'RESUME', 'PREDICT'])
_purpose = ContextVar('purpose', default=_Purpose.PREDICT)
# mmengine renames and copies a state dict on its way to the model, but keeps the tensors.
_file_of_tensor = WeakTensorKeyDictionary()


def _with_purpose(purpose: _Purpose, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    token = _purpose.set(purpose)
    try:
        return method(*args, **kwargs)
    finally:
        _purpose.reset(token)


for _runner in (Runner, FlexibleRunner):
    around(_runner, 'train')(partial(_with_purpose, _Purpose.START))
    around(_runner, 'resume')(partial(_with_purpose, _Purpose.RESUME))


@around(CheckpointLoader, 'load_checkpoint')
def _note_file(
    load: Callable[..., Any], cls: type, filename: Any, *args: Any, **kwargs: Any
) -> Any:
    content = load(cls, filename, *args, **kwargs)
    with suppress(InputError):  # mmengine loads other files this way too
        for value in weights_in(content, filename).values():
            if isinstance(value, Tensor):
                _file_of_tensor[value] = filename
    return content


@around(CheckpointLoader, 'load_checkpoint')
def _join_files(
    load: Callable[..., Any], cls: type, filename: Any, *args: Any, **kwargs: Any
) -> Any:
    """Let `load_from` list several checkpoints that hold different parts, such as streams."""
    if not isinstance(filename, list | tuple):
        return load(cls, filename, *args, **kwargs)
    joined: State = {}
    for name in filename:
        weights = weights_in(load(cls, name, *args, **kwargs), name)
        if shared := joined.keys() & weights.keys():
            raise InputError(f'Cannot join {filename}: more than one of them holds {min(shared)}.')
        joined |= weights
    return {'state_dict': joined}


def _parts(model: nn.Module, kind: type) -> dict[str, Any]:
    """The model's modules of one kind, by the prefix of their keys."""
    return {
        name and f'{name}.': part for name, part in model.named_modules() if isinstance(part, kind)
    }


@around(checkpoint, 'load_state_dict')
def _load_fitted(
    load: Callable[..., None], module: nn.Module, state_dict: State, *args: Any, **kwargs: Any
) -> None:
    if isinstance(module, BaseTTAModel) or is_model_wrapper(module):  # as mmengine's keys do
        return checkpoint.load_state_dict(module.module, state_dict, *args, **kwargs)
    backbones, pairs = _parts(module, MSRFP3DResNet), _parts(module, TwoStreamDilated3D)
    if not (backbones or pairs):
        return load(module, state_dict, *args, **kwargs)
    tensors = (value for value in state_dict.values() if isinstance(value, Tensor))
    files = ' and '.join(
        dict.fromkeys(str(_file_of_tensor.get(tensor, 'the checkpoint')) for tensor in tensors)
    )
    # A backbone alone predicts nothing, so for it any weights are a start.
    as_start = _purpose.get() is _Purpose.START or '' in backbones
    weights = dict(state_dict)
    try:
        for prefix, pair in pairs.items():
            weights = fit_streams(module, prefix, pair, weights, as_start=as_start)
        fitted: Any = OrderedDict(fit_weights(module, backbones, weights, as_start=as_start))
        if (
            _purpose.get() is _Purpose.RESUME
            and dict(module.named_parameters()).keys() - fitted.keys()
        ):
            raise InputError(
                'Its run had no learned scale weights, so its optimiser cannot resume here. Start '
                'a new run from it: --cfg-options load_from=PATH, without --resume.'
            )
    except InputError as error:
        raise InputError(f'Cannot use {files or "the checkpoint"}. {error}') from None
    fitted._metadata = getattr(state_dict, '_metadata', None)
    load(module, fitted, *args, **kwargs)
