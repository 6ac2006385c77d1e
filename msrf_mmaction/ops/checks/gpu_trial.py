"""The trial of the Triton kernel on one layer. It runs in a subprocess."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..definition import convolve_per_scale
from ..gpu import convolution, tuning
from .comparison import DTYPES, Layer, Use, convolution_error, judge, output_only, with_gradients
from .process import Verdict

_LEAST_SPEED_UP = 1.05
"""A smaller gain may be noise."""
_ROUNDS, _STEPS = 3, 5


def run(layer: Layer, batch: int, use: Use, device: str) -> Verdict:
    torch.manual_seed(0)
    torch.cuda.set_device(device)
    torch.backends.cudnn.benchmark = True  # the kernel must beat cuDNN's best algorithm
    torch.backends.cudnn.allow_tf32 = use.precision == 'tf32'
    dtype, step = DTYPES[use.precision], with_gradients if use.trains else output_only
    layout = torch.channels_last_3d if use.is_channels_last else torch.contiguous_format

    def draw() -> Any:
        operands = layer.operands(batch, dtype, use.fusion, device)
        return [
            t if t is None or t.dim() < 5 else t.contiguous(memory_format=layout) for t in operands
        ]

    @torch.autocast(torch.device(device).type, dtype, enabled=dtype.itemsize == 2)
    def as_in_the_model(convolve: Callable[..., Tensor], *arguments: Any) -> Tensor:
        return convolve(*arguments).contiguous(memory_format=layout)

    # The first step chooses the tilings. The check then takes new values, so that it cannot pass
    # on what another tiling left in memory.
    step(convolution.convolve, draw(), layer.geometry)
    operands = draw()
    error = convolution_error(convolution.convolve, operands, layer.geometry, step)
    if not (verdict := judge(error, use.precision)).passed:
        return verdict

    cudnn, ours = (
        _seconds(partial(step, partial(as_in_the_model, convolve), operands, layer.geometry))
        for convolve in (convolve_per_scale, convolution.convolve)
    )
    measurements = f'{verdict.measurements}, {cudnn / ours:.2f} times as fast as cuDNN'
    if cudnn / ours < _LEAST_SPEED_UP:
        return Verdict(False, 'cuDNN is as fast or faster', measurements)
    tilings = {key: list(tiling) for (_, key), tiling in tuning.chosen.items()}
    return Verdict(True, measurements=measurements, tilings=tilings)


def _seconds(step: Callable[[], object]) -> float:
    """The best time by the host's clock, so that the cost of launching counts too."""
    times = []
    for _ in range(1 + _ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(_STEPS):
            step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])  # the first round includes cuDNN's search
