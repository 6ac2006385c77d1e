"""Finding the weights in a loaded checkpoint, and comparing their shapes with a model's."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .errors import InputError

State = dict[str, Tensor]
FILLED_ON_LOAD = ('num_batches_tracked', 'scale_weights', 'trained_scales')


def weights_in(content: Any, source: object) -> dict[str, Any]:
    """Return a checkpoint's `state_dict`, or the content itself where that is a bare one."""
    weights = content.get('state_dict', content) if isinstance(content, dict) else None
    if not isinstance(weights, dict) or not any(map(torch.is_tensor, weights.values())):
        raise InputError(f'{source} is not a checkpoint: it holds no weights.')
    return weights


def check_shapes(own: State, weights: State, preamble: str = '') -> None:
    """Refuse weights that would not fill a backbone exactly."""
    missing = [key for key in own if key not in weights and not key.endswith(FILLED_ON_LOAD)]
    surplus = [key for key in weights if key not in own]
    misshapen = [
        f'{key} is {tuple(weights[key].shape)}, not {tuple(value.shape)}'
        for key, value in own.items()
        if key in weights and weights[key].shape != value.shape
    ]
    faults = {'of another shape': misshapen, 'missing': missing, 'surplus': surplus}
    if any(faults.values()):
        listed = '; '.join(
            f'{len(keys)} {kind} ({first_names(keys)})' for kind, keys in faults.items() if keys
        )
        raise InputError(
            f'{preamble}Its tensors do not fit the backbone: {listed}. Give model.backbone the '
            'depth, widths and other settings that the weights were trained with.'
        )


def first_names(names: Iterable[str]) -> str:
    listed = list(names)
    return ', '.join(listed[:2]) + (', ...' if len(listed) > 2 else '')
