"""Finding the weights in a loaded checkpoint, and comparing their shapes with a model's."""

import re
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .errors import InputError

State = dict[str, Tensor]
# Layers fill in these keys when a checkpoint lacks them.
FILLED_ON_LOAD = ('num_batches_tracked', 'scale_weights', 'trained_scales')


def weights_in(content: Any, source: object) -> dict[str, Any]:
    """Return a checkpoint's `state_dict`, or the content itself if it is a plain state dict."""
    weights = content.get('state_dict', content) if isinstance(content, dict) else None
    if not isinstance(weights, dict) or not any(map(torch.is_tensor, weights.values())):
        raise InputError(f'{source} is not a checkpoint: it holds no weights.')
    return weights


def without_prefix(weights: State, prefix: str, *, only: str) -> State:
    """Strip `prefix` from the keys. Keep those whose rest starts with the pattern `only`."""
    pattern = re.compile(f'{re.escape(prefix)}(?:{only})')
    return {key.removeprefix(prefix): value for key, value in weights.items() if pattern.match(key)}


def check_shapes(expected: State, weights: State, preamble: str = '') -> None:
    """Raise unless `weights` has the same keys and shapes as the backbone's state dict."""
    missing = [key for key in expected if key not in weights and not key.endswith(FILLED_ON_LOAD)]
    unexpected = [key for key in weights if key not in expected]
    wrong_shape = [
        f'{key} is {tuple(weights[key].shape)}, not {tuple(value.shape)}'
        for key, value in expected.items()
        if key in weights and weights[key].shape != value.shape
    ]
    problems = {'of another shape': wrong_shape, 'missing': missing, 'unexpected': unexpected}
    if any(problems.values()):
        listed = '; '.join(
            f'{len(keys)} {kind} ({first_names(keys)})' for kind, keys in problems.items() if keys
        )
        raise InputError(
            f'{preamble}Its tensors do not fit the backbone: {listed}. Give model.backbone the '
            'depth, widths and other settings that the weights were trained with.'
        )


def first_names(names: Iterable[str]) -> str:
    listed = list(names)
    return ', '.join(listed[:2]) + (', ...' if len(listed) > 2 else '')
