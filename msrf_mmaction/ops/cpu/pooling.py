"""Max-pooling over windows that do not overlap, without the int64 indices that torch stores."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..definition import Triple
from .memory import array, new_activation, pixels
from .simd import LANES, larger, load, store, where_positive
from .threads import Team, entry_point, parallel, team


@parallel
def _pool_lines(
    part: int,
    start: int,
    stop: int,
    window: Triple,
    x: np.ndarray,
    pooled: np.ndarray,
    grad: np.ndarray,
    grad_x: np.ndarray,
) -> None:
    """Write `pooled` in the forward pass. In the backward pass `grad` is given: write `grad_x`."""
    _, frames, height, width, channels = x.shape
    for line in range(start, stop):
        frame, h = divmod(line, pooled.shape[2])
        n, t = divmod(frame, pooled.shape[1])
        for w in range(pooled.shape[3]):
            first_t, first_h, first_w = t * window[0], h * window[1], w * window[2]
            for c in range(0, channels, LANES):
                at = (n, t, h, w, c)
                best = load(pooled, at) if len(grad) else load(x, (n, first_t, first_h, first_w, c))
                unclaimed = load(grad, at) if len(grad) else best
                for i in range(first_t, min(first_t + window[0], frames)):
                    for j in range(first_h, min(first_h + window[1], height)):
                        for k in range(first_w, min(first_w + window[2], width)):
                            value = load(x, (n, i, j, k, c))
                            if len(grad):  # as in torch, the first maximum gets the gradient
                                left = where_positive(best - value, unclaimed)
                                store(grad_x, (n, i, j, k, c), unclaimed - left)
                                unclaimed = left
                            else:
                                best = larger(best, value)
                if not len(grad):
                    store(pooled, at, best)


@entry_point
def _pool(team: Team, count: int, args: tuple) -> None:
    _pool_lines(team, count, args)


def _run(window: Triple, *tensors: Tensor) -> None:
    x, pooled, grad, grad_x = (array(pixels(tensor)) for tensor in tensors)
    _pool(team(), int(np.prod(pooled.shape[:3])), (window, x, pooled, grad, grad_x))


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, window: Triple) -> Tensor:
        size = (-(-length // step) for length, step in zip(x.shape[2:], window, strict=True))
        pooled = new_activation((*x.shape[:2], *size), x.dtype)
        _run(window, x, pooled, x[:0], x[:0])
        ctx.save_for_backward(x, pooled)  # free: the neighbouring layers save both anyway
        ctx.window = window
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        x, pooled = ctx.saved_tensors
        grad_x = new_activation(x.shape, x.dtype)
        _run(ctx.window, x, pooled, grad, grad_x)
        return grad_x, None


def max_pool(x: Tensor, window: Triple) -> Tensor:
    """Same as `max_pool3d(x, window, ceil_mode=True)`, but only finite maxima get a gradient."""
    return _MaxPool.apply(x, tuple(window))
