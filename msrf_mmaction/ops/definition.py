"""The multi-scale convolution as the paper states it: one kernel, applied once per scale."""

from collections.abc import Iterator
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
    groups: int = 1
    is_2d: bool = False
    """Whether the inputs are images, given as clips of one frame."""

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
        convolve_once(x, kernel, geometry, dilation)
        for dilation, kernel in scale_kernels(weight, scale_weights, geometry)
    )
    return sum(branches, start=next(branches))


def scale_kernels(
    weight: Tensor, scale_weights: Tensor | None, geometry: Geometry
) -> Iterator[tuple[int, Tensor]]:
    """Yield each scale's dilation, and the kernel times that scale's weights."""
    groups = geometry.groups
    for scale, dilation in enumerate(geometry.dilations):
        if scale_weights is None:
            yield dilation, weight
        else:  # each filter reads only the input channels of its own group
            shares = scale_weights[scale].view(groups, 1, -1)
            shares = shares.expand(-1, weight.shape[0] // groups, -1)
            yield dilation, weight * shares.reshape(weight.shape[0], -1, 1, 1, 1)


def convolve_once(x: Tensor, kernel: Tensor, geometry: Geometry, dilation: int) -> Tensor:
    """An ordinary convolution at one dilation."""
    arguments = geometry.conv_arguments(dilation)
    if not geometry.is_2d:
        return F.conv3d(x, kernel, groups=geometry.groups, **arguments)
    spatial = {name: value[1:] for name, value in arguments.items()}
    return F.conv2d(x.squeeze(2), kernel.squeeze(2), groups=geometry.groups, **spatial).unsqueeze(2)
