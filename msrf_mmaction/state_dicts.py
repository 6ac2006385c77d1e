"""Finding the weights in a loaded checkpoint."""

from typing import Any

import torch

from .errors import InputError


def weights_in(content: Any, source: object) -> dict[str, Any]:
    """Return a checkpoint's `state_dict`, or the content itself where that is a bare one."""
    weights = content.get('state_dict', content) if isinstance(content, dict) else None
    if not isinstance(weights, dict) or not any(map(torch.is_tensor, weights.values())):
        raise InputError(f'{source} is not a checkpoint: it holds no weights.')
    return weights
