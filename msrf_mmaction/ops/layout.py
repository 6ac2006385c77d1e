"""Converts a backbone's channels-last output to the contiguous layout."""

import torch
from torch import Tensor


def channels_first(x: Tensor) -> Tensor:
    """A contiguous copy of (N, C, T, H, W) `x`, for necks and heads that call `view`.

    Its gradient comes back channels-last. Otherwise it would reach BatchNorm and the convolutions
    in the head's layout, and each of them would make its own copy.
    """
    if x.requires_grad:
        pixels = x.movedim(1, -1)
        # This costs nothing in the forward pass. In the backward pass, it makes the gradient
        # channels-last.
        x = pixels.reshape(-1).view(pixels.shape).movedim(-1, 1)
    return x.clone(memory_format=torch.contiguous_format)
