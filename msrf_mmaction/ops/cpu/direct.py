"""Runs the layers for which oneDNN's own convolution is fastest.

These are stems, which have too few channels to fill a vector; single-scale 1x3x3 layers, which have
nothing to fold; and layers too small to gain from Winograd's transforms.
"""

import math
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..definition import Geometry, Operands
from .affine import Affine
from .memory import rows, tiles

_STEM_CHANNELS, _NARROW_CHANNELS, _SMALL_VALUES = 7, 64, 1 << 19
_FEW_OUTPUTS = 16
_MANY_PIXELS = 4096
_RECYCLED_BYTES = 32 << 20
"""glibc maps larger blocks afresh each time, and their page faults would undo the gain."""


def suits(operands: Operands) -> bool:
    x, _, scale_weights, geometry = operands
    if scale_weights is not None or len(geometry.dilations) > 1:
        return False
    # Strided layers are excluded, because oneDNN's bfloat16 gradients for them fail on tiny maps.
    is_dense = geometry.stride == (1, 1, 1) and max(geometry.kernel) > 1
    is_small = x.shape[1] <= _NARROW_CHANNELS and x.numel() < _SMALL_VALUES
    # For a single clip, torch's backward pass would not go to oneDNN.
    is_plain = geometry == Geometry((1, 3, 3)) and len(x) > 1
    return x.shape[1] <= _STEM_CHANNELS or is_plain or (is_small and is_dense)


def suits_whole(operands: Operands) -> bool:
    """Whether this 1x1x1 layer trains fastest as one call of torch's convolution, without tiles.

    With many pixels and few channels, copying each tile of the output costs more than it saves.
    """
    x, weight, scale_weights, geometry = operands
    pixels = x.numel() // x.shape[1]
    return (
        geometry.kernel == (1, 1, 1)
        and len(geometry.dilations) == 1
        and scale_weights is None
        and x.dtype == weight.dtype == torch.float32
        and torch.get_num_threads() > 1  # on one thread, torch would not call oneDNN
        and pixels >= _MANY_PIXELS
        and max(x.nbytes, math.prod(operands.output_shape) * x.itemsize) < _RECYCLED_BYTES
    )


def forward_whole(operands: Operands) -> Tensor:
    with torch.autocast('cpu', enabled=False):
        out = F.conv3d(operands.x, operands.weight, None, operands.geometry.stride)
    return out.contiguous(memory_format=torch.channels_last_3d)


def _chunks(out: Tensor) -> Iterator[tuple[slice, slice]]:
    """Yield (clips, frames) slices that fit the cache: several small clips, or part of one."""
    frame_ranges = list(tiles(out.shape[2], out[0, :, 0].nbytes))
    for clips in tiles(len(out), out[0].nbytes):
        yield from ((clips, frames) for frames in frame_ranges)


def forward(operands: Operands, affine: Affine | None, out: Tensor) -> None:
    x, weight, _, geometry = operands
    arguments: dict = geometry.conv_arguments(*geometry.dilations) | {'groups': 1}
    pad, step = arguments['padding'][0], geometry.stride[0]
    arguments['padding'] = (0, *arguments['padding'][1:])
    padded, weight = F.pad(x, (0, 0, 0, 0, pad, pad)) if pad else x, weight.to(x.dtype)
    # For a single float32 clip torch would pick its own, far slower convolution.
    use_onednn = x.dtype == torch.float32 and torch.backends.mkldnn.is_available()
    convolve = torch.mkldnn_convolution if use_onednn else torch.conv3d
    out_rows, done = rows(out), 0
    for clips, frames in _chunks(out):
        chunk = padded[clips, :, frames.start * step : (frames.stop - 1) * step + 2 * pad + 1]
        chunk = chunk.contiguous(memory_format=torch.channels_last_3d)
        y = rows(convolve(chunk, weight, None, **arguments))
        span = slice(done, done := done + len(y))
        if affine:
            affine.write(y, out_rows, span)
        else:
            out_rows[span] = y


def backward(operands: Operands, grad: Tensor, needs: Sequence[bool]) -> tuple[Tensor | None, ...]:
    x, weight, _, geometry = operands
    arguments: dict = geometry.conv_arguments(*geometry.dilations) | {'groups': 1}
    # oneDNN's bfloat16 weight gradient is garbage for inputs smaller than the kernel, and slow for
    # a dilated layer with few outputs.
    sides = zip(x.shape[2:], arguments['padding'], strict=True)
    is_slow = max(arguments['dilation']) > 1 and len(weight) <= _FEW_OUTPUTS
    if is_slow or any(side <= 2 * pad for side, pad in sides):
        grad, x = grad.float(), x.float()
    arguments.update(transposed=False, output_padding=(0, 0, 0), output_mask=(*needs[:2], False))
    return torch.ops.aten.convolution_backward(grad, x, weight.to(x.dtype), None, **arguments)
