"""Compares a fast convolution with the definition in float64, on random values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..definition import Geometry, Triple, convolve_per_scale
from .process import Verdict

DTYPES = {
    'bf16': torch.bfloat16,
    'fp16': torch.float16,
    'tf32': torch.float32,
    'fp32': torch.float32,
}
TOLERANCE = {'bf16': 1.2e-2, 'fp16': 1.5e-3, 'tf32': 3e-3, 'fp32': 2e-5}
"""The largest allowed norm of the error, relative to the norm of the exact result."""

Convolve = Callable[..., Tensor]
Sample = tuple[Tensor, Tensor, Tensor | None, Tensor]
"""An input, a kernel, any scale weights, and a gradient of the output."""


class Layer(NamedTuple):
    ins: int
    outs: int
    size: Triple
    geometry: Geometry

    def operands(self, batch: int, dtype: torch.dtype, fusion: str, device: str) -> Sample:
        """Random channels-last values. The kernel and the scale weights are float32."""

        def draw(count: int, channels: int, size: tuple[int, ...]) -> Tensor:
            return torch.randn(count, *size, channels, device=device).permute(0, 4, 1, 2, 3)

        mix = 0.5 + torch.rand(len(self.geometry.dilations), self.ins, device=device)
        return (
            draw(batch, self.ins, self.size).to(dtype),
            draw(self.outs, self.ins, self.geometry.kernel) / self.ins**0.5,
            mix if fusion == 'learned' else None,
            draw(batch, self.outs, self.geometry.output_size(self.size)).to(dtype),
        )


class Use(NamedTuple):
    """How a model runs a layer. Each of these changes what is compiled, or which path is faster."""

    precision: str
    fusion: str
    trains: bool
    is_channels_last: bool


def output_only(convolve: Convolve, operands: Sequence, geometry: Geometry) -> tuple[Tensor, ...]:
    return (convolve(*operands[:3], geometry),)


def with_gradients(
    convolve: Convolve, operands: Sequence, geometry: Geometry
) -> tuple[Tensor, ...]:
    """The output, and the gradients of input, kernel and any scale weights."""
    *inputs, grad = operands
    leaves = [None if tensor is None else tensor.detach().requires_grad_() for tensor in inputs]
    out = convolve(*leaves, geometry)
    gradients = torch.autograd.grad(out, [leaf for leaf in leaves if leaf is not None], grad)
    return out.detach(), *gradients


def largest_error(actual: Sequence[Tensor], exact: Sequence[Tensor]) -> float:
    """The largest relative error among the pairs. It is NaN if any value is."""
    errors = [(a - e).norm() / e.norm() for a, e in zip(actual, exact, strict=True)]
    return float(torch.stack(errors).max().detach())


def convolution_error(
    convolve: Convolve, operands: Sample, geometry: Geometry, step: Callable = with_gradients
) -> float:
    """The largest relative error among the results of `step`."""
    x, weight, mix, grad = operands
    parameters = weight.double(), None if mix is None else mix.double()
    actual = step(convolve, operands, geometry)
    exact = [torch.zeros_like(result, dtype=torch.float32) for result in actual]
    for clip in range(len(x)):  # a whole batch in float64 may not fit beside the model
        sample = x[clip, None].double(), *parameters, grad[clip, None].double()
        # The output and the input's gradient belong to this clip. The other gradients add up.
        totals = [*(total[clip, None] for total in exact[:2]), *exact[2:]]
        for total, part in zip(totals, step(convolve_per_scale, sample, geometry), strict=True):
            total += part
    return largest_error(actual, exact)


def judge(error: float, precision: str) -> Verdict:
    if error < TOLERANCE[precision]:
        return Verdict(True, measurements=f'within {error:.0e} of the definition')
    return Verdict(False, 'the results were wrong', f'a relative error of {error:.0e}')
