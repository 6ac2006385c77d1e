"""Launches the Triton kernels. Activations are dense and channels-last; weights need not be."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
import triton.language as tl
from torch import Tensor
from triton import cdiv

from ..definition import Operands
from . import kernels, tuning
from .convolution import allows_tf32, needs_64_bits
from .tuning import Tiling

_WARPS_PER_MULTIPROCESSOR = 16


def forward(operands: Operands, out: Tensor) -> None:
    x, weight, mix, _ = operands
    weight, mix, pixels = _packed(weight, x.dtype), _cast(mix, x.dtype), _pixels(out)

    def run(kernel: Any, tiling: Tiling) -> None:
        programs = cdiv(pixels, tiling.pixels) * cdiv(out.shape[1], tiling.outs)
        kernel((programs,), x, weight, mix, out, pixels)

    _tune(run, kernels.folded_product, operands, out)


def input_gradients(operands: Operands, grad: Tensor, grad_x: Tensor, grad_mix: Tensor) -> None:
    """Write `grad_x`, and `grad_mix` unless it is empty."""
    x, weight, mix, geometry = operands
    transposed = weight.transpose(0, 1)
    if mix is None and geometry.stride == (1, 1, 1):
        # The input's gradient is then the forward pass with every tap mirrored.
        dilations = tuple(-dilation for dilation in geometry.dilations)
        mirrored = replace(geometry, dilations=dilations, time_dilation=-geometry.time_dilation)
        forward(Operands(grad, transposed, None, mirrored), grad_x)
        return
    mix, pixels = _cast(mix, torch.float32), _pixels(grad)

    def run(kernel: Any, tiling: Tiling) -> None:
        count = cdiv(pixels, tiling.pixels) * math.prod(geometry.stride)
        parts = None if mix is None else mix.new_empty(count, *mix.shape)
        programs = count * cdiv(x.shape[1], tiling.ins)
        if tiling.outs:
            kernel((programs,), grad, _packed(transposed, x.dtype), mix, x, grad_x, parts, pixels)
        else:
            kernel((programs,), _times_each_tap(grad, weight), None, mix, x, grad_x, parts, pixels)
        if parts is not None and grad_mix.numel():
            _add_up(parts, grad_mix)

    _tune(run, kernels.input_gradient, operands, grad)


def _times_each_tap(grad: Tensor, weight: Tensor) -> Tensor:
    """The gradient of the folded input. It uses `conv3d` so as to obey cuDNN's TF32 setting."""
    matrix = weight.permute(2, 3, 4, 1, 0).to(grad.dtype, memory_format=torch.contiguous_format)
    product = F.conv3d(grad, matrix.reshape(-1, len(weight), 1, 1, 1))
    return product.contiguous(memory_format=torch.channels_last_3d)


def weight_gradient(operands: Operands, grad: Tensor, grad_weight: Tensor) -> None:
    x, _, mix, geometry = operands
    mix, pixels, ins, outs = _cast(mix, x.dtype), _pixels(grad), x.shape[1], grad.shape[1]

    def run(kernel: Any, tiling: Tiling) -> None:
        # The weight has too few tiles to fill a GPU, so each tile's pixels are split among
        # programs.
        tiles = 3 * geometry.kernel[0] * cdiv(ins, tiling.ins) * cdiv(outs, tiling.outs)
        max_programs = tuning.multiprocessors() * _WARPS_PER_MULTIPROCESSOR // tiling.warps
        steps = cdiv(pixels, tiling.pixels * max(1, max_programs // tiles))
        count = cdiv(pixels, tiling.pixels * steps)
        parts = x.new_empty(count, outs, *geometry.kernel, ins, dtype=torch.float32)
        kernel((tiles, count), grad, x, mix, parts, pixels, steps)
        _add_up(parts, grad_weight.permute(0, 2, 3, 4, 1))

    _tune(run, kernels.weight_gradient, operands, grad)


def _tune(run: Callable[[Any, Tiling], None], kernel: Any, operands: Operands, out: Tensor) -> None:
    """Call `run` with the best tiling, and with `kernel` bound to its compile-time arguments."""
    x, _, mix, geometry = operands
    precision = 'tf32' if x.dtype == torch.float32 and allows_tf32() else 'ieee'
    layer = {
        'SIZE': tuple(x.shape[2:]),
        'OUT_SIZE': tuple(out.shape[2:]),
        'STRIDE': geometry.stride,
        'CHANNELS': x.shape[1],
        'OUT_CHANNELS': out.shape[1],
        'DILATIONS': geometry.dilations,
        'TIME_TAPS': geometry.kernel[0],
        'TIME_DILATION': geometry.time_dilation,
        'INDEX': tl.int64 if needs_64_bits(x.shape, out.shape[1], geometry) else tl.int32,
        'PRECISION': precision,
    }

    def run_with(tiling: Tiling) -> None:
        def launch(grid: tuple[int, ...], *arguments: Any) -> None:
            blocks = {'PIXELS': tiling.pixels, 'INS': tiling.ins, 'OUTS': tiling.outs}
            options = {'num_warps': tiling.warps, 'num_stages': tiling.stages}
            kernel[grid](*arguments, **layer, **blocks, **options, maxnreg=tiling.registers)

        run(launch, tiling)

    key = x.device, repr((kernel.__name__, x.dtype, mix is None, *layer.values()))
    with torch.cuda.device_of(x):  # Triton launches on the current device
        sizes = x.shape[1], out.shape[1], x.itemsize
        candidates = tuning.tilings(kernel.__name__, *sizes, precision, tuning.generation())
        tuning.run_fastest(run_with, candidates, key)


def _add_up(parts: Tensor, out: Tensor) -> None:
    if out.dtype == parts.dtype:
        torch.sum(parts, 0, out=out)
    else:  # `sum` would round each part first
        out.copy_(parts.sum(0))


def _pixels(activation: Tensor) -> int:
    return activation.numel() // activation.shape[1]


def _packed(weight: Tensor, dtype: torch.dtype) -> Tensor:
    layout = torch.channels_last_3d
    return weight.to(dtype, memory_format=layout).contiguous(memory_format=layout)


def _cast(mix: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    return None if mix is None else mix.to(dtype).contiguous()
