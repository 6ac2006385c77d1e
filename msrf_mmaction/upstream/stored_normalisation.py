"""Checkpoints from mmengine 0.1 hold the input's mean and deviation, which strict loads refuse."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from mmaction.models import ActionDataPreprocessor

from .patching import around


def _load_without_statistics(
    load: Callable[..., None], self: Any, weights: dict[str, Any], prefix: str, *args: Any
) -> None:
    weights = dict(weights)
    for name in ('mean', 'std'):
        if (stored := weights.pop(prefix + name, None)) is None:
            continue
        stored = stored.flatten().float().cpu()
        own = getattr(self, name, torch.empty(0)).flatten().float().cpu()
        if own.shape != stored.shape or not torch.allclose(own, stored, rtol=1e-3):
            warnings.warn(
                f'The checkpoint was trained with {prefix}{name}={stored.numpy()}, but the '
                f"config's {own.numpy()} is used.",
                stacklevel=1,
            )
    load(self, weights, prefix, *args)


def repair() -> None:
    around(ActionDataPreprocessor, '_load_from_state_dict')(_load_without_statistics)
