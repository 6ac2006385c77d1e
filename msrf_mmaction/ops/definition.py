"""The multi-scale convolution as the paper states it: one kernel, applied once per scale."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Geometry:
    """Where a kernel's taps fall. Padding keeps every scale's output the same size."""

    kernel: Triple
    stride: Triple = (1, 1, 1)
    dilations: tuple[int, ...] = (1,)
    """One spatial dilation per scale."""
    time_dilation: int = 1

    def padding(self, dilation: int) -> Triple:
        reach_t, reach_h, reach_w = (length // 2 for length in self.kernel)
        return reach_t * self.time_dilation, reach_h * dilation, reach_w * dilation

    def output_size(self, size: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(
            (length - 1) // step + 1 for length, step in zip(size, self.stride, strict=True)
        )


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
            stride=geometry.stride,
            padding=geometry.padding(dilation),
            dilation=(geometry.time_dilation, dilation, dilation),
        )
        for scale, dilation in enumerate(geometry.dilations)
    )
    return sum(branches, start=next(branches))
