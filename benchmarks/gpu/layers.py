"""Example multi-scale layers, and the Triton kernel's error on them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import torch
from torch import Tensor

from msrf_mmaction.ops.definition import Geometry, convolve_per_scale
from msrf_mmaction.ops.gpu import convolution

TYPES = {
    'bf16': torch.bfloat16,
    'fp16': torch.float16,
    'tf32': torch.float32,
    'fp32': torch.float32,
}
TOLERANCE = {'bf16': 1.2e-2, 'fp16': 1.5e-3, 'tf32': 3e-3, 'fp32': 2e-5}
"""The largest allowed norm of the error, relative to the norm of the exact result."""


class Layer(NamedTuple):
    ins: int
    outs: int
    size: tuple[int, int, int]
    geometry: Geometry

    def operands(
        self, batch: int, dtype: torch.dtype, fusion: str, device: str
    ) -> tuple[Tensor, Tensor, Tensor | None, Tensor]:
        """Random input, float32 kernel and scale weights, and a gradient of the output."""

        def draw(count: int, channels: int, size: tuple[int, ...]) -> Tensor:
            return torch.randn(count, *size, channels, device=device).permute(0, 4, 1, 2, 3)

        mix = 0.5 + torch.rand(len(self.geometry.dilations), self.ins, device=device)
        return (
            draw(batch, self.ins, self.size).to(dtype),
            draw(self.outs, self.ins, self.geometry.kernel) / self.ins**0.5,
            mix if fusion == 'learned' else None,
            draw(batch, self.outs, self.geometry.output_size(self.size)).to(dtype),
        )


def _conv2(width: int, side: int, stride: int) -> Layer:
    geometry = Geometry((1, 3, 3), (1, stride, stride), (1, 2, 3))
    return Layer(width, width, (4, side, side), geometry)


RESNET_50 = {
    'layer1': _conv2(64, 56, 1),
    'layer2.0': _conv2(128, 56, 2),
    'layer2': _conv2(128, 28, 1),
    'layer3.0': _conv2(256, 28, 2),
    'layer3': _conv2(256, 14, 1),
    'layer4.0': _conv2(512, 14, 2),
    'layer4': _conv2(512, 7, 1),
}
"""At 4x224x224. The first block of a stage has its stride."""
AWKWARD = Layer(37, 21, (5, 13, 10), Geometry((3, 3, 3), (2, 2, 2), (1, 2, 5)))


def using(kind: str) -> AbstractContextManager:
    """Set torch's TF32 switch for convolutions as the type's name says."""
    cudnn = torch.backends.cudnn
    return cudnn.flags(True, cudnn.benchmark, None, cudnn.deterministic, allow_tf32=kind == 'tf32')


def with_gradients(
    convolve: Callable[..., Tensor], operands: tuple[Tensor | None, ...], geometry: Geometry
) -> tuple[Tensor, ...]:
    """The output, and the gradients of input, kernel and any scale weights."""
    *inputs, grad = operands
    leaves = [None if tensor is None else tensor.detach().requires_grad_() for tensor in inputs]
    out = convolve(*leaves, geometry)
    return out, *torch.autograd.grad(out, [leaf for leaf in leaves if leaf is not None], grad)


def worst_error(layer: Layer, batch: int, kind: str, fusion: str, device: str) -> float:
    """The largest relative error of the output and gradients against float64, or NaN."""
    operands = layer.operands(batch, TYPES[kind], fusion, device)
    exact = tuple(None if tensor is None else tensor.double() for tensor in operands)
    with using(kind):
        actual = with_gradients(convolution.convolve, operands, layer.geometry)
    expected = with_gradients(convolve_per_scale, exact, layer.geometry)
    errors = [(a - e).norm() / e.norm() for a, e in zip(actual, expected, strict=True)]
    return float(torch.stack(errors).max().detach())
