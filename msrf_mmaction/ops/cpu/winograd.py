"""3x1x1 convolutions with half the multiplications, and 3x3x3 ones with a quarter.

After Winograd's transform over time and height, each plane is left with a matrix product or with
a convolution along the width alone.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight

from ..definition import Geometry, Operands
from .affine import Affine
from .gather import Fold
from .memory import allocate, new_activation, pixels, rows, tiles
from .product import Projection, accumulate, weight_gradient
from .winograd_mixing import Mixer, plan

_MIN_PIXELS = 128
"""With fewer pixels in one frame of all clips, transforming the kernel costs more than it saves."""
_MIN_ROWS = 512
_MIN_CHANNELS_TO_GATHER = 128
"""With this many channels, a matrix product computes the weight gradient faster than oneDNN."""


def suits(operands: Operands) -> bool:
    x, _, scale_weights, geometry = operands
    clips, _, frames, height, width = x.shape
    return (
        geometry.kernel in ((3, 1, 1), (3, 3, 3))
        and geometry.stride == (1, 1, 1)
        and len(geometry.dilations) == 1
        and scale_weights is None
        and frames > 1
        and clips * height * width >= _MIN_PIXELS
    )


class _Planes:
    """One convolution in the transformed space. A plane has shape (lines, W, C)."""

    def __init__(self, operands: Operands) -> None:
        x, weight, _, geometry = operands
        (dilation,) = geometry.dilations
        self._x, self._dilation = x, dilation
        self._options: dict[str, Any] = {'padding': (0, dilation), 'dilation': (1, dilation)}
        self._is_spatial = geometry.kernel[1] == 3
        height = (x.shape[3], self._dilation) if self._is_spatial else None
        self.plan = plan(x.dtype, (x.shape[2], geometry.time_dilation), height)
        kernels = self.plan.taps.to_planes(pixels(weight), x.dtype)
        self.kernels = kernels.view(len(kernels), len(weight), geometry.kernel[2], -1)

    def clip_tiles(self) -> Iterator[slice]:
        clips, _, frames, height, width = self._x.shape
        rows_per_clip = max(1, frames * height * width // len(self.kernels))
        return tiles(clips, self._x[0].nbytes, at_least=math.ceil(_MIN_ROWS / rows_per_clip))

    def transform(self, mixer: Mixer, x: Tensor) -> Tensor:
        planes = mixer.to_planes(pixels(x), x.dtype)
        return planes.view(len(planes), -1, x.shape[4], x.shape[1])

    def convolve(self, planes: Tensor, *, transposed: bool = False) -> Tensor:
        channels = self.kernels.shape[3 if transposed else 1]
        out = allocate((*planes.shape[:3], channels), planes.dtype)
        for product, plane, kernel in zip(out, planes, self.kernels, strict=True):
            if self._is_spatial:
                convolve = F.conv_transpose2d if transposed else F.conv2d
                _image(product).copy_(convolve(_image(plane), _kernel(kernel), **self._options))
            else:
                matrix = kernel[:, 0].T if transposed else kernel[:, 0]
                Projection(matrix).into(product.flatten(0, 1), plane.flatten(0, 1))
        return out

    def kernel_gradients(
        self, totals: Tensor, grad_planes: Tensor, planes: Tensor, *, add: bool
    ) -> None:
        for total, grad, plane, kernel in zip(
            totals.flatten(2), grad_planes, planes, self.kernels, strict=True
        ):
            if not self._is_spatial:
                weight_gradient(total, grad.flatten(0, 1), plane.flatten(0, 1), add=add)
            elif plane.shape[2] >= _MIN_CHANNELS_TO_GATHER:
                along_width = Geometry((1, 1, 3), dilations=(self._dilation,))
                taps = Fold(plane[None, None], None, along_width).gather(slice(0, len(plane)))
                weight_gradient(total, grad.flatten(0, 1), taps, add=add)
            else:
                shape = _kernel(kernel).shape
                grad_kernel = conv2d_weight(_image(plane), shape, _image(grad), **self._options)
                accumulate(total, grad_kernel.permute(0, 2, 3, 1).flatten(1).contiguous(), add=add)


def _image(plane: Tensor) -> Tensor:
    return plane[None].permute(0, 3, 1, 2)


def _kernel(taps: Tensor) -> Tensor:
    return taps[:, None].permute(0, 3, 1, 2)


def forward(operands: Operands, affine: Affine | None, out: Tensor) -> None:
    x, planes = operands.x, _Planes(operands)
    per_clip = out[0, 0].numel()
    for clips in planes.clip_tiles():
        products = planes.convolve(planes.transform(planes.plan.inputs, x[clips]))
        y = new_activation(out[clips].shape, out.dtype) if affine else out[clips]
        planes.plan.outputs.from_planes(products, pixels(y))
        if affine:
            affine.write(rows(y), rows(out), slice(clips.start * per_clip, clips.stop * per_clip))


def backward(operands: Operands, grad: Tensor, needs: Sequence[bool]) -> tuple[Tensor | None, ...]:
    x, planes = operands.x, _Planes(operands)
    inputs, taps, outputs = planes.plan
    grad_x = new_activation(x.shape, x.dtype) if needs[0] else None
    grad_kernels = allocate(planes.kernels.shape, torch.float32) if needs[1] else None
    for clips in planes.clip_tiles():
        grad_planes = planes.transform(outputs, grad[clips])
        if grad_x is not None:
            inputs.from_planes(planes.convolve(grad_planes, transposed=True), pixels(grad_x[clips]))
        if grad_kernels is not None:
            x_planes = planes.transform(inputs, x[clips])
            planes.kernel_gradients(grad_kernels, grad_planes, x_planes, add=clips.start > 0)
    if grad_kernels is None:
        return grad_x, None, None
    grad_weight = new_activation(operands.weight.shape, torch.float32)
    taps.from_planes(grad_kernels, pixels(grad_weight))
    return grad_x, grad_weight, None
