"""The fast convolution as an autograd function. It picks the method, dtype and layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..definition import Geometry, Operands
from . import direct, folded, winograd
from .affine import Affine
from .memory import compute_dtype, new_activation


def convolve(x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> Tensor:
    """Compute the same output and gradients as `convolve_per_scale`."""
    with _channels_last(x.to(compute_dtype(x))) as x:
        return _Convolution.apply(x, weight, scale_weights, geometry)


@torch.no_grad()
def infer(operands: Operands, affine: Affine | None, out: Tensor | None = None) -> Tensor:
    """Convolve and apply `affine`, without gradients. `out` may be the affine's own shortcut."""
    with _channels_last(operands.x.to(compute_dtype(operands.x))) as x:
        operands = operands._replace(x=x)
        if out is None:
            out = new_activation(operands.output_shape, x.dtype)
        _method(operands).forward(operands, affine, out)
    return out


@contextmanager
def _channels_last(x: Tensor) -> Iterator[Tensor]:
    """Yield `x` in channels-last layout, with autocast turned off inside the block."""
    with torch.autocast('cpu', enabled=False):
        yield x.contiguous(memory_format=torch.channels_last_3d)


def _method(operands: Operands) -> ModuleType:
    return next((method for method in (direct, winograd) if method.suits(operands)), folded)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry
    ) -> Tensor:
        # The folded input is nine times as large as `x`, so the backward pass recomputes it.
        ctx.save_for_backward(x, weight, scale_weights)
        ctx.geometry = geometry
        operands = Operands(x, weight, scale_weights, geometry)
        return (
            direct.forward_whole(operands)
            if direct.suits_whole(operands)
            else infer(operands, None)
        )

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, scale_weights = ctx.saved_tensors
        x = x.contiguous(memory_format=torch.channels_last_3d)  # an offloading hook may repack it
        operands, needs = Operands(x, weight, scale_weights, ctx.geometry), ctx.needs_input_grad
        with _channels_last(grad) as grad:
            method = direct if direct.suits_whole(operands) else _method(operands)
            grad_x, grad_weight, grad_scales = method.backward(operands, grad, needs)
        if grad_weight is not None and weight.is_contiguous(memory_format=torch.channels_last_3d):
            # DDP needs the gradient to have the weight's exact strides, even on axes of length 1.
            grad_weight = grad_weight.contiguous(memory_format=torch.channels_last_3d).as_strided(
                weight.shape, weight.stride()
            )
        return grad_x, grad_weight, grad_scales, None
