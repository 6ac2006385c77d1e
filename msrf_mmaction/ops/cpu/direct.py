"""The stem, left to torch's convolution: three channels are too few to gather as vectors."""

import torch
from torch import Tensor

from ..definition import Geometry, convolve_per_scale
from .affine import Affine
from .memory import rows, tiles

_MAX_CHANNELS = 7


def suits(x: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> bool:
    return x.shape[1] <= _MAX_CHANNELS and scale_weights is None and geometry.dilations == (1,)


def forward(
    x: Tensor,
    weight: Tensor,
    scale_weights: None,
    geometry: Geometry,
    affine: Affine | None,
    out: Tensor,
) -> None:
    weight = weight.to(x.dtype)
    out_rows, per_clip = rows(out), out[0, 0].numel()
    for clips in tiles(len(x), out[0].nbytes):
        y = convolve_per_scale(x[clips], weight, None, geometry)
        if affine:
            affine.write(rows(y), out_rows, slice(clips.start * per_clip, clips.stop * per_clip))
        else:
            out[clips] = y


def backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    scale_weights: None,
    geometry: Geometry,
    needs: tuple[bool, ...],
) -> tuple[Tensor | None, ...]:
    padding = [length // 2 for length in geometry.kernel]
    return torch.ops.aten.convolution_backward(
        grad,
        x,
        weight.to(x.dtype),
        None,
        geometry.stride,
        padding,
        [1] * 3,
        False,
        [0] * 3,
        1,
        [*needs[:2], False],
    )
