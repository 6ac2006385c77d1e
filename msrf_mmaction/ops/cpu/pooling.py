"""Max-pooling for inference. torch's own also finds indices, slowly so in bfloat16."""

import itertools

import torch
from torch import Tensor


def max_pool(x: Tensor, window: tuple[int, int, int]) -> Tensor:
    """Equal `max_pool3d(x, window, ceil_mode=True)`, without gradients."""
    first, *others = (
        x[:, :, t :: window[0], h :: window[1], w :: window[2]]
        for t, h, w in itertools.product(*map(range, window))
    )
    out = first.clone(memory_format=torch.channels_last_3d)
    for other in others:  # shorter than `first` where the last window is cut off
        covered = out[tuple(map(slice, other.shape))]
        torch.maximum(covered, other, out=covered)
    return out
