"""The stem, left to torch's convolution: three channels are too few to gather as vectors."""

import torch
from torch import Tensor

from ..definition import Geometry, convolve_per_scale
from .affine import Affine
from .memory import rows, tiles

_MAX_CHANNELS = 7


def suits(x: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> bool:
    return x.shape[1] <= _MAX_CHANNELS and scale_weights is None and len(geometry.dilations) == 1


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
    (dilation,) = geometry.dilations
    padding = geometry.padding(dilation)
    if x.shape[2] <= 2 * padding[0]:
        # For clips shorter than the kernel, oneDNN's bfloat16 weight gradient is garbage.
        grad, x = grad.float(), x.float()
    dilations = (geometry.time_dilation, dilation, dilation)
    layout = (geometry.stride, padding, dilations, False, (0, 0, 0), 1)
    wanted = (*needs[:2], False)
    return torch.ops.aten.convolution_backward(grad, x, weight.to(x.dtype), None, *layout, wanted)
