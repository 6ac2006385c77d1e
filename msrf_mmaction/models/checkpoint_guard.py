"""Passes each checkpoint file that mmengine loads into one of our models through `fit_weights`.

mmengine only warns about weights that do not fit, and then trains or tests regardless.
"""

from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from mmengine.runner import CheckpointLoader, Runner, checkpoint
from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

from ..errors import InputError
from ..upstream.patching import around
from .checkpoint_fitting import State, fit_weights
from .msrf_resnet import MSRFP3DResNet

_training_follows = ContextVar('training_follows', default=False)
# mmengine renames and copies a state dict on its way to the model, but keeps the tensors.
_file_of_tensor = WeakTensorKeyDictionary()


def _with_purpose(training: bool, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    token = _training_follows.set(training)
    try:
        return method(*args, **kwargs)
    finally:
        _training_follows.reset(token)


around(Runner, 'train')(partial(_with_purpose, True))
around(Runner, 'resume')(partial(_with_purpose, False))


@around(CheckpointLoader, 'load_checkpoint')
def _note_file(
    load: Callable[..., Any], cls: type, filename: Any, *args: Any, **kwargs: Any
) -> Any:
    content = load(cls, filename, *args, **kwargs)
    if isinstance(content, dict):
        for value in content.get('state_dict', content).values():
            if isinstance(value, Tensor):
                _file_of_tensor[value] = filename
    return content


@around(checkpoint, 'load_state_dict')
def _load_fitted(
    load: Callable[..., None], module: nn.Module, state_dict: State, *args: Any, **kwargs: Any
) -> None:
    backbones = {
        name and f'{name}.': part
        for name, part in module.named_modules()
        if isinstance(part, MSRFP3DResNet)
    }
    if not backbones:
        return load(module, state_dict, *args, **kwargs)
    tensors = (value for value in state_dict.values() if isinstance(value, Tensor))
    filename = _file_of_tensor.get(next(tensors, Tensor()), 'the checkpoint')
    try:
        # A backbone alone predicts nothing, so for it any weights are a start.
        as_start = _training_follows.get() or '' in backbones
        fitted: Any = OrderedDict(fit_weights(module, backbones, state_dict, as_start=as_start))
    except InputError as error:
        raise InputError(f'Cannot use {filename}. {error}') from None
    fitted._metadata = getattr(state_dict, '_metadata', None)
    load(module, fitted, *args, **kwargs)
