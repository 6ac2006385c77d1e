"""The multi-scale convolution as the paper states it: one kernel, applied once per scale."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch.nn.functional as F
from torch import Tensor

Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Geometry:
    """A convolution's kernel size, stride and dilations. All scales have one output size."""

    kernel: Triple
    stride: Triple = (1, 1, 1)
    dilations: tuple[int, ...] = (1,)
    """One spatial dilation per scale."""
    time_dilation: int = 1

    def conv_arguments(self, dilation: int) -> dict[str, Any]:
        """The stride, padding and dilation that `conv3d` needs for one scale."""
        dilations = self.time_dilation, dilation, dilation
        padding = tuple(size // 2 * step for size, step in zip(self.kernel, dilations, strict=True))
        return {'stride': self.stride, 'padding': padding, 'dilation': dilations}

    def output_size(self, size: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(
            (length - 1) // step + 1 for length, step in zip(size, self.stride, strict=True)
        )


class Operands(NamedTuple):
    """The arguments of `convolve_per_scale`, as the fast paths pass them around."""

    x: Tensor
    weight: Tensor
    scale_weights: Tensor | None
    geometry: Geometry

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.x.shape[0], self.weight.shape[0], *self.geometry.output_size(self.x.shape[2:])


def convolve_per_scale(
    x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry
) -> Tensor:
    """Sum the convolutions of (N, C, T, H, W) `x` at each dilation.

    `scale_weights`, of shape (scales, C), weighs each input channel at each scale.
    """
    branches = (
        F.conv3d(
            x,
            weight if scale_weights is None else weight * scale_weights[scale].view(-1, 1, 1, 1),
            **geometry.conv_arguments(dilation),
        )
        for scale, dilation in enumerate(geometry.dilations)
    )
    return sum(branches, start=next(branches))
