"""3D layers rewritten as 2D layers on (N * T, C, H, W) frames, which onnxruntime runs faster.

A "tap" is one position of a convolution kernel or of a pooling window.
"""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from ...models.multi_scale_conv import MultiScaleConv3d
from ...ops.definition import scale_kernels


class Kernel(NamedTuple):
    """A layer's convolution, with its BatchNorm folded into the weight and bias."""

    weight: Tensor
    bias: Tensor | None
    shares: dict[int, Tensor]
    """For each spatial dilation, the weight of each input channel."""
    stride: tuple[int, ...]

    def at(self, dilation: int) -> Tensor:
        return self.weight * self.shares[dilation].view(-1, *[1] * (self.weight.dim() - 2))


Spatial = Callable[[Kernel], nn.Module]
"""Builds the layer that sums a 2D kernel's convolutions at all its dilations."""


def as_frames(clips: Tensor) -> Tensor:
    return clips.transpose(1, 2).reshape(-1, clips.shape[1], *clips.shape[3:])


def by_time(x: Tensor, frames: int) -> Tensor:
    return x.reshape(-1, frames, *x.shape[1:])


def _merge_time(x: Tensor) -> Tensor:
    return x.reshape(-1, *x.shape[2:])


def convolution(
    weight: Tensor, bias: Tensor | None, dilation: int = 1, **options: Any
) -> nn.Module:
    """Build a `Conv2d` with these weights, padded so that only its stride changes the size."""
    layer = nn.Conv2d(
        weight.shape[1] * options.get('groups', 1),
        len(weight),
        (weight.shape[2], weight.shape[3]),
        padding=(weight.shape[2] // 2 * dilation, weight.shape[3] // 2 * dilation),
        dilation=dilation,
        device='meta',
        **options,
    )
    layer.weight = nn.Parameter(weight.contiguous())
    layer.bias = None if bias is None else nn.Parameter(bias)
    return layer


class Sum(nn.ModuleList):
    def forward(self, x: Tensor) -> Tensor:
        return reduce(torch.add, (branch(x) for branch in self))


def gather_then_multiply(kernel: Kernel) -> nn.Module:
    """Build the multi-scale convolution in the form that is fastest in benchmarks/onnx_forms.py.

    For each tap, a depthwise convolution adds the shifted inputs of all scales, and a 1x1
    convolution applies the weights. onnxruntime runs both without a change of memory layout.
    """
    weight, bias, shares, stride = kernel
    if len(shares) == 1:
        return convolution(kernel.at(min(shares)), bias, min(shares), stride=stride)
    (channels, height, width), reach = weight.shape[1:], max(shares)
    taps = Sum()
    for row, column in product(range(height), range(width)):
        down, right = row - height // 2, column - width // 2
        matrix = weight[:, :, row, column, None, None]
        gather = torch.zeros(channels, 1, 2 * reach * abs(down) + 1, 2 * reach * abs(right) + 1)
        for d, share in shares.items():
            gather[:, 0, reach * abs(down) + d * down, reach * abs(right) + d * right] += share
        if down == right == 0:
            taps.append(convolution(matrix * gather.view(-1, 1, 1), bias, stride=stride))
        else:
            shifted = convolution(gather, None, stride=stride, groups=channels)
            taps.append(nn.Sequential(shifted, convolution(matrix, None)))
    return taps


@torch.no_grad()
def folded_kernel(layer: ConvModule) -> Kernel:
    conv, norm = layer.conv, layer.norm
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    weight, bias = conv.weight * gain.view(-1, 1, 1, 1, 1), norm.bias - gain * norm.running_mean
    dilations = (
        conv.geometry.dilations if isinstance(conv, MultiScaleConv3d) else conv.dilation[1:2]
    )
    rows = getattr(conv, 'scale_weights', None)
    if rows is None:
        rows = torch.ones(len(dilations), conv.in_channels)
    # Skip scales whose weights are all zero, as they are just after loading SlowOnly's weights.
    shares = {
        d: row for d, row in zip(dilations, rows, strict=True) if row.any() or d == dilations[0]
    }
    return Kernel(weight, bias, shares, conv.stride)


@torch.no_grad()
def one_convolution_per_scale(layer: ConvModule) -> nn.Module:
    """Build a multi-scale `ConvModule`'s convolution and BatchNorm as a sum of plain ones."""
    conv = fuse_conv_bn_eval(layer.conv, layer.norm)
    geometry, branches = conv.geometry, Sum()
    kind, first = (nn.Conv2d, 1) if geometry.is_2d else (nn.Conv3d, 0)
    weight = conv.weight.unsqueeze(2) if geometry.is_2d else conv.weight
    for dilation, kernel in scale_kernels(weight, conv.scale_weights, geometry):
        if kernel.any() or not branches:
            options = {name: x[first:] for name, x in geometry.conv_arguments(dilation).items()}
            sizes = conv.in_channels, conv.out_channels, conv.kernel_size
            branch = kind(*sizes, groups=conv.groups, device='meta', **options)
            branch.weight = nn.Parameter(kernel.reshape(conv.weight.shape).contiguous())
            branch.bias = None if branches else conv.bias
            branches.append(branch)
    return branches


class PaddedInput(nn.Module):
    """Adds input channels of zeros to a convolution. The fast int8 kernel needs a multiple of 4."""

    def __init__(self, conv: Any) -> None:
        super().__init__()
        self.padding = (0, 0) * (conv.weight.dim() - 2) + (0, -conv.in_channels % 4)
        conv.weight = nn.Parameter(F.pad(conv.weight, self.padding).contiguous())
        self.conv = conv

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(F.pad(x, self.padding))


class FrameConv(nn.Module):
    """A `ConvModule` in 2D. Temporal taps are stacked on the input or output, the narrower one."""

    def __init__(self, layer: ConvModule, frames: int, spatial: Spatial) -> None:
        super().__init__()
        conv = layer.conv
        weight, bias, shares, stride = folded_kernel(layer)
        assert bias is not None
        self.frames, self.taps = frames, conv.kernel_size[0]
        self.time_stride, self.time_dilation = conv.stride[0], conv.dilation[0]
        self.shifts_input = self.taps == 1 or conv.in_channels <= conv.out_channels
        if self.shifts_input:
            shares = {dilation: share.repeat(self.taps) for dilation, share in shares.items()}
            flat = Kernel(torch.cat(weight.unbind(2), 1), bias, shares, stride[1:])
        else:
            flat = Kernel(torch.cat(weight.unbind(2), 0), None, shares, stride[1:])
            self.bias = nn.Parameter(bias.view(-1, 1, 1))
        self.spatial = spatial(flat)
        self.activate = layer.activate if layer.with_activation else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        if self.taps == self.time_stride == 1:
            x = self.spatial(x)
        elif self.shifts_input:
            x = by_time(x, self.frames)
            stacked = torch.cat([self._shifted(x, tap) for tap in range(self.taps)], 2)
            x = self.spatial(_merge_time(stacked))
        else:
            parts = by_time(self.spatial(x), self.frames).chunk(self.taps, 2)
            shifted = (self._shifted(part, tap) for tap, part in enumerate(parts))
            x = _merge_time(reduce(torch.add, shifted)) + self.bias
        return self.activate(x)

    def _shifted(self, x: Tensor, tap: int) -> Tensor:
        """Return the frames that one temporal tap reads, padded with zeros outside the clip."""
        shift = (tap - self.taps // 2) * self.time_dilation
        if abs(shift) >= self.frames:
            x = x * 0
        elif shift > 0:
            x = F.pad(x[:, shift:], (0, 0, 0, 0, 0, 0, 0, shift))
        elif shift < 0:
            x = F.pad(x[:, :shift], (0, 0, 0, 0, 0, 0, -shift, 0))
        return x if self.time_stride == 1 else x[:, :: self.time_stride]


class FramePool(nn.Module):
    """A `MaxPool3d` in 2D. It pools within each frame, and then across frames."""

    def __init__(self, pool: Any, frames: int, frames_out: int) -> None:
        super().__init__()
        size, stride, padding = (
            (value,) * 3 if isinstance(value, int) else value
            for value in (pool.kernel_size, pool.stride, pool.padding)
        )
        self.spatial = nn.MaxPool2d(size[1:], stride[1:], padding[1:], ceil_mode=pool.ceil_mode)
        starts = torch.arange(frames_out) * stride[0] - padding[0]
        # Pad by repeating the first or last frame, which does not change a maximum.
        self.taps = [(starts + tap).clamp(0, frames - 1) for tap in range(size[0])]
        self.frames, self.is_spatial = frames, size[0] == stride[0] == 1

    def forward(self, x: Tensor) -> Tensor:
        x = self.spatial(x)
        if self.is_spatial:
            return x
        x = by_time(x, self.frames)
        return _merge_time(reduce(torch.maximum, (x.index_select(1, tap) for tap in self.taps)))


class OnClips(nn.Module):
    """Runs any other 3D layer, by reshaping the frames to clips and back."""

    def __init__(self, layer: nn.Module, frames: int) -> None:
        super().__init__()
        self.layer, self.frames = layer, frames

    def forward(self, x: Tensor) -> Tensor:
        return as_frames(self.layer(by_time(x, self.frames).transpose(1, 2).contiguous()))
