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
    """One spatial dilation per scale. Time is never dilated."""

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
    reach_t, reach_h, reach_w = (length // 2 for length in geometry.kernel)
    branches = (
        F.conv3d(
            x,
            weight if scale_weights is None else weight * scale_weights[scale].view(-1, 1, 1, 1),
            stride=geometry.stride,
            padding=(reach_t, reach_h * dilation, reach_w * dilation),
            dilation=(1, dilation, dilation),
        )
        for scale, dilation in enumerate(geometry.dilations)
    )
    return sum(branches, start=next(branches))
