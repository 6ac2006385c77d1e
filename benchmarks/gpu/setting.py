"""The sizes that the GPU benchmark measures, and its timing functions."""

import gc
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import torch
import torch._functorch.config
import torch._inductor.config

from msrf_mmaction.ops import dispatch
from msrf_mmaction.ops.checks import verdicts
from msrf_mmaction.ops.checks.comparison import Layer
from msrf_mmaction.ops.definition import Geometry

from ..networks import CLIP
from ..timing import race
from .layers import AWKWARD, RESNET_50


@dataclass(frozen=True)
class Setting:
    device: str = 'cuda'
    batches: tuple[int, ...] = (24, 64)
    layers: dict[str, Layer] = field(default_factory=lambda: RESNET_50 | {'odd sizes': AWKWARD})
    options: dict[str, dict[str, Any]] = field(
        default_factory=lambda: {'msrf': {'depth': 50}, 'two-stream': {}}
    )
    features: int = 2048
    clips: dict[str, tuple[int, int, int]] = field(default_factory=CLIP.copy)
    backend: str = 'inductor'
    rounds: int = 3
    round_seconds: float = 0.15
    data_workers: int = 4
    videos: tuple[str, ...] = ()
    only_compile: bool = False
    """Only compile, to fill the caches on the disk."""


TINY = Setting(
    device='cpu',
    batches=(2,),
    layers={'tiny': Layer(3, 4, (1, 3, 3), Geometry((1, 3, 3), dilations=(1, 2)))},
    options={
        'msrf': {
            **{'depth': 50, 'base_channels': 4, 'num_stages': 1, 'out_indices': (0,)},
            **dict.fromkeys(('stage_blocks', 'spatial_strides', 'temporal_strides'), (1,)),
            **{'dilations': (1,), 'inflate': (0,)},
        },
        'two-stream': {'widths': (2,) * 7},
    },
    features=16,
    clips={'msrf': (3, 4, 8), 'two-stream': (6, 4, 16)},
    backend='aot_eager',
    rounds=1,
    round_seconds=0,
    data_workers=1,
)


def measure(row: Callable[[Setting], Any], setting: Setting, cudnn_benchmark: bool) -> Any:
    """Run one row in a worker, after clearing the state that the previous row left."""
    gc.collect()
    torch.cuda.empty_cache()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = cudnn_benchmark
    # Compile-only runs share the GPU. They must not cache their autotuning times, or hold
    # activations in memory while the backward pass compiles.
    torch._inductor.config.autotune_local_cache = False
    with suppress(AttributeError):  # an older torch
        torch._functorch.config.force_non_lazy_backward_lowering = True
    # Each row gets its own verdicts and time for checks, as a user's run would.
    dispatch._decisions.clear()
    verdicts._state.seconds_checking = 0
    with ExitStack() as stack:
        if setting.only_compile:  # a check's times would be wrong on a shared GPU
            stack.enter_context(verdicts.without_waiting(math.inf))
        if setting.device == 'cpu':
            from .interpreter import host_clock, interpreted_gpu

            stack.enter_context(interpreted_gpu())
            stack.enter_context(host_clock())
        return row(setting)


def step_seconds(step: Callable[[], object], setting: Setting) -> float:
    """The median time of a step, launches included, in runs with no waiting between steps."""

    def run(count: int) -> None:
        for _ in range(count):
            step()
        torch.cuda.synchronize()

    run(1)  # compiles and tunes
    if setting.only_compile:
        return math.nan
    start = time.perf_counter()
    run(1)
    count = 1 + int(setting.round_seconds / (time.perf_counter() - start))
    return race({'': lambda: run(count)}, setting.rounds)[''] / count


def device_seconds(step: Callable[[], object], setting: Setting) -> float:
    """The GPU time of a step, without the launch overhead that dominates short steps."""
    step()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    count = 1 + int(setting.round_seconds * 100)
    torch.cuda._sleep(100_000_000)  # cycles, in which the host queues all the steps
    start.record()
    for _ in range(count):
        step()
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end) / 1000 / count
