"""3D layers as 2D ones on (N * T, C, H, W), which onnxruntime runs on its fastest kernels."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from torch import Tensor, nn

from ..models.multi_scale_conv import MultiScaleConv3d

Kernels = dict[int, Tensor]
"""The kernel for each spatial dilation, with its scale weights and BatchNorm multiplied in."""
Spatial = Callable[[Kernels, Tensor | None, tuple[int, ...]], nn.Module]
"""Makes the sum of the kernels' convolutions, given a bias and the stride."""


def as_frames(clips: Tensor) -> Tensor:
    return clips.transpose(1, 2).reshape(-1, clips.shape[1], *clips.shape[3:])


def by_time(x: Tensor, frames: int) -> Tensor:
    return x.reshape(-1, frames, *x.shape[1:])


def _joined(x: Tensor) -> Tensor:
    return x.reshape(-1, *x.shape[2:])


class ConvPerScale(nn.Module):
    """The fastest form that benchmarks/onnx_forms.py knows: onnxruntime fuses the additions."""

    def __init__(self, kernels: Kernels, bias: Tensor | None, stride: tuple[int, ...]) -> None:
        super().__init__()
        self.dilations, self.stride = tuple(kernels), stride
        self.kernels = nn.ParameterList(kernel.contiguous() for kernel in kernels.values())
        self.bias = None if bias is None else nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        branches = (
            F.conv2d(
                x,
                kernel,
                None if scale else self.bias,
                self.stride,
                [int(side) // 2 * dilation for side in kernel.shape[2:]],
                dilation,
            )
            for scale, (dilation, kernel) in enumerate(
                zip(self.dilations, self.kernels, strict=True)
            )
        )
        return sum(branches, start=next(branches))


@torch.no_grad()
def folded_kernels(layer: ConvModule) -> tuple[Kernels, Tensor]:
    """Return the 3D kernels and the bias that equal a layer's convolution and BatchNorm."""
    conv, norm = layer.conv, layer.norm
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    weight, bias = conv.weight * gain.view(-1, 1, 1, 1, 1), norm.bias - gain * norm.running_mean
    if not isinstance(conv, MultiScaleConv3d):
        return {conv.dilation[1]: weight}, bias
    dilations = conv.geometry.dilations
    if conv.scale_weights is None:
        return dict.fromkeys(dilations, weight), bias
    # Straight from SlowOnly, all scales but the first weigh nothing.
    return {
        dilation: weight * row.view(-1, 1, 1, 1)
        for dilation, row in zip(dilations, conv.scale_weights, strict=True)
        if row.any() or dilation == dilations[0]
    }, bias


class FrameConv(nn.Module):
    """A `ConvModule`. Its taps in time become channels, on whichever side has fewer."""

    def __init__(self, layer: ConvModule, frames: int, spatial: Spatial) -> None:
        super().__init__()
        conv = layer.conv
        kernels, bias = folded_kernels(layer)
        self.frames, self.taps = frames, conv.kernel_size[0]
        self.step, self.gap = conv.stride[0], conv.dilation[0]
        self.shifts_input = self.taps == 1 or conv.in_channels <= conv.out_channels
        axis = 1 if self.shifts_input else 0
        flat = {d: torch.cat(kernel.unbind(2), axis) for d, kernel in kernels.items()}
        self.spatial = spatial(flat, bias if self.shifts_input else None, conv.stride[1:])
        self.bias = None if self.shifts_input else nn.Parameter(bias.view(-1, 1, 1))
        self.activate = layer.activate if layer.with_activation else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        if self.taps == self.step == 1:
            x = self.spatial(x)
        elif self.shifts_input:
            x = by_time(x, self.frames)
            x = self.spatial(_joined(torch.cat([self._at(x, t) for t in range(self.taps)], 2)))
        else:
            parts = by_time(self.spatial(x), self.frames).chunk(self.taps, 2)
            shifted = (self._at(part, tap) for tap, part in enumerate(parts))
            x = _joined(sum(shifted, start=next(shifted))) + self.bias
        return self.activate(x)

    def _at(self, x: Tensor, tap: int) -> Tensor:
        """The frames that a tap sees, with zeros beyond the clip."""
        shift = (tap - self.taps // 2) * self.gap
        if abs(shift) >= self.frames:
            x = x * 0
        elif shift > 0:
            x = F.pad(x[:, shift:], (0, 0, 0, 0, 0, 0, 0, shift))
        elif shift < 0:
            x = F.pad(x[:, :shift], (0, 0, 0, 0, 0, 0, -shift, 0))
        return x if self.step == 1 else x[:, :: self.step]


class FramePool(nn.Module):
    """A `MaxPool3d`: within each frame, and then across frames."""

    def __init__(self, pool: Any, frames: int, frames_out: int) -> None:
        super().__init__()
        size, stride, padding = (
            (value,) * 3 if isinstance(value, int) else value
            for value in (pool.kernel_size, pool.stride, pool.padding)
        )
        self.spatial = nn.MaxPool2d(size[1:], stride[1:], padding[1:], ceil_mode=pool.ceil_mode)
        starts = torch.arange(frames_out) * stride[0] - padding[0]
        # Past the clip's ends the last frame is repeated, which leaves a maximum as it is.
        self.taps = [(starts + tap).clamp(0, frames - 1) for tap in range(size[0])]
        self.frames, self.is_spatial = frames, size[0] == stride[0] == 1

    def forward(self, x: Tensor) -> Tensor:
        x = self.spatial(x)
        if self.is_spatial:
            return x
        x = by_time(x, self.frames)
        out, *others = (x.index_select(1, tap) for tap in self.taps)
        for other in others:
            out = torch.maximum(out, other)
        return _joined(out)


class OnClips(nn.Module):
    """Any other 3D layer, between two changes of layout."""

    def __init__(self, layer: nn.Module, frames: int) -> None:
        super().__init__()
        self.layer, self.frames = layer, frames

    def forward(self, x: Tensor) -> Tensor:
        return as_frames(self.layer(by_time(x, self.frames).transpose(1, 2).contiguous()))
