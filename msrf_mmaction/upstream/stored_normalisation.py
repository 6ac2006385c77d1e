"""Loads checkpoints from mmengine 0.1, which stored the preprocessor's `mean` and `std`."""

import warnings
from typing import Any

import torch
from mmaction.models import ActionDataPreprocessor

from .patching import Original, around


def _drop_statistics(load: Original, self: Any, weights: dict, prefix: str, *args: Any) -> None:
    """Ignore a stored `mean` and `std`, which a strict load would refuse."""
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
    around(ActionDataPreprocessor, '_load_from_state_dict', _drop_statistics)
