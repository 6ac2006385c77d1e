"""Layers that oneDNN's own convolution does best.

A stem has too few channels to gather as vectors, a plain 1x3x3 has nothing to fold, and a small,
narrow layer would not repay Winograd's transforms.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..definition import Geometry
from .affine import Affine
from .memory import rows, tiles

_STEM_CHANNELS, _NARROW_CHANNELS, _SMALL_VALUES = 7, 64, 1 << 19
_FEW_OUTPUTS = 16


def suits(x: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> bool:
    if scale_weights is not None or len(geometry.dilations) > 1:
        return False
    # Strided layers stay with us, since oneDNN's bfloat16 gradients for them fail on tiny maps.
    is_dense = geometry.stride == (1, 1, 1) and max(geometry.kernel) > 1
    is_small = x.shape[1] <= _NARROW_CHANNELS and x.numel() < _SMALL_VALUES
    # For a single clip, torch's backward pass would not go to oneDNN.
    is_plain = geometry == Geometry((1, 3, 3)) and len(x) > 1
    return x.shape[1] <= _STEM_CHANNELS or is_plain or (is_small and is_dense)


def _spacing(geometry: Geometry) -> dict[str, Any]:
    (dilation,) = geometry.dilations
    return {
        'stride': geometry.stride,
        'padding': geometry.padding(dilation),
        'dilation': (geometry.time_dilation, dilation, dilation),
        'groups': 1,
    }


def _slabs(out: Tensor) -> Iterator[tuple[slice, slice]]:
    """Runs of small clips, or runs of one large clip's frames."""
    frame_runs = list(tiles(out.shape[2], out[0, :, 0].nbytes))
    for clips in tiles(len(out), out[0].nbytes):
        yield from ((clips, frames) for frames in frame_runs)


def forward(
    x: Tensor,
    weight: Tensor,
    scale_weights: None,
    geometry: Geometry,
    affine: Affine | None,
    out: Tensor,
) -> None:
    spacing = _spacing(geometry)
    reach, step = spacing['padding'][0], geometry.stride[0]
    spacing['padding'] = (0, *spacing['padding'][1:])
    padded, weight = F.pad(x, (0, 0, 0, 0, reach, reach)) if reach else x, weight.to(x.dtype)
    # For a single float32 clip torch would pick its own, far slower convolution.
    asks_onednn = x.dtype == torch.float32 and torch.backends.mkldnn.is_available()
    convolve = torch.mkldnn_convolution if asks_onednn else torch.conv3d
    out_rows, done = rows(out), 0
    for clips, frames in _slabs(out):
        slab = padded[clips, :, frames.start * step : (frames.stop - 1) * step + 2 * reach + 1]
        y = rows(
            convolve(slab.contiguous(memory_format=torch.channels_last_3d), weight, None, **spacing)
        )
        span = slice(done, done := done + len(y))
        if affine:
            affine.write(y, out_rows, span)
        else:
            out_rows[span] = y


def backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    scale_weights: None,
    geometry: Geometry,
    needs: tuple[bool, ...],
) -> tuple[Tensor | None, ...]:
    spacing = _spacing(geometry)
    # oneDNN's bfloat16 weight gradient is garbage for inputs smaller than the kernel, and slow for
    # a dilated layer with few outputs.
    sides = zip(x.shape[2:], spacing['padding'], strict=True)
    is_slow = max(spacing['dilation']) > 1 and len(weight) <= _FEW_OUTPUTS
    if is_slow or any(side <= 2 * reach for side, reach in sides):
        grad, x = grad.float(), x.float()
    return torch.ops.aten.convolution_backward(
        grad,
        x,
        weight.to(x.dtype),
        None,
        transposed=False,
        output_padding=(0, 0, 0),
        output_mask=(*needs[:2], False),
        **spacing,
    )
