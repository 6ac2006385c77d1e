"""The multi-scale convolution alone, beside one `conv3d` call for each scale."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from msrf_mmaction.ops.cpu.convolution import convolve
from msrf_mmaction.ops.definition import Geometry, convolve_per_scale

from .timing import Row, race

BATCH = 4
LAYERS = ((64, 56, 1), (128, 56, 2), (128, 28, 1), (256, 14, 1), (512, 7, 1))
"""Channels, side and stride in ResNet-50."""


def _forward_and_backward(operator: Callable, bf16: bool, *operands: object) -> None:
    with torch.autocast('cpu', enabled=bf16):
        y = operator(*operands)
    torch.autograd.grad(y, operands[:2], y.detach())


def compare(
    channels: int, side: int, stride: int, precision: str, batch: int = BATCH, scales: int = 3
) -> Row:
    """Time both convolutions, each in the memory layout that its network uses."""
    geometry = Geometry((1, 3, 3), (1, stride, stride), tuple(range(1, scales + 1)))
    dtype = torch.bfloat16 if precision == 'bf16' else torch.float32
    x = torch.randn(batch, channels, 4, side, side, dtype=dtype)
    weight = torch.randn(channels, channels, 1, 3, 3)
    steps = {
        name: partial(
            _forward_and_backward,
            operator,
            precision == 'bf16',
            *(values.clone(memory_format=layout).requires_grad_() for values in (x, weight)),
            None,
            geometry,
        )
        for name, operator, layout in (
            ('peer', convolve_per_scale, torch.contiguous_format),
            ('ours', convolve, torch.channels_last_3d),
        )
    }
    peer, ours = race(steps, rounds=3 if batch <= BATCH else 1).values()
    strided = f', stride {stride}' * (stride > 1)
    case = f'{batch}x{channels}x4x{side}x{side}{strided}, {precision}'
    return Row(case, f'{scales} `conv3d`', 1000 * peer, 1000 * ours, 'forward and backward')


def rows() -> Iterator[Row]:
    for precision in ('fp32', 'bf16'):
        yield from (compare(*layer, precision) for layer in LAYERS)
    yield compare(*LAYERS[3], 'bf16', scales=8)
    yield compare(*LAYERS[3], 'bf16', batch=120)
