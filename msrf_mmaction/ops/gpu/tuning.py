"""Lists the tilings that each kernel can run with, and finds the fastest.

`triton.autotune` does not fit: the size of the partial sums depends on the tiling, and the time to
add them up must be counted too.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import NamedTuple

import torch
from triton import next_power_of_2
from triton.runtime.errors import OutOfResources
from triton.testing import do_bench


class Tiling(NamedTuple):
    pixels: int
    ins: int
    outs: int
    """Zero makes `input_gradient` gather a matrix product that was computed beforehand."""
    warps: int
    stages: int
    """Above 1, loads are prefetched into shared memory, but bypass the L1 cache."""
    registers: int = 255
    """The limit per thread. Without one, the assembler spills registers to reach a round number."""


# For 16-bit types. The first tiling of each kernel fits every GPU at any number of scales.
_TILINGS = {
    'folded_product': (
        Tiling(128, 32, 128, 8, 1, registers=128),
        Tiling(128, 64, 128, 8, 1),
        Tiling(128, 32, 256, 8, 1),
        Tiling(128, 32, 256, 8, 3),
    ),
    'input_gradient': (
        Tiling(16, 128, 0, 4, 1, registers=168),
        Tiling(128, 64, 64, 8, 3),
    ),
    'weight_gradient': (
        Tiling(64, 32, 128, 8, 1),
        Tiling(32, 64, 128, 8, 1),
        Tiling(64, 32, 128, 8, 3),
    ),
}
_SUMMED_AXIS = {'folded_product': 'ins', 'input_gradient': 'outs', 'weight_gradient': 'pixels'}
_WITHOUT_TENSOR_CORES = Tiling(32, 32, 32, 4, 1)
_SMALLEST_PRODUCT = 16

_fastest: dict[Hashable, Tiling] = {}


@cache
def tilings(kernel: str, ins: int, outs: int, itemsize: int, precision: str) -> tuple[Tiling, ...]:
    """Return a kernel's candidate tilings, no larger than the layer's channel counts need."""
    listed = _TILINGS[kernel]
    if itemsize == 4 and precision == 'ieee':
        listed = (_WITHOUT_TENSOR_CORES,)
    elif itemsize == 4:
        summed = _SUMMED_AXIS[kernel]
        listed = tuple(t._replace(**{summed: getattr(t, summed) // 2}) for t in listed)
    ins, outs = (max(_SMALLEST_PRODUCT, next_power_of_2(count)) for count in (ins, outs))
    fitted = (t._replace(ins=min(t.ins, ins), outs=min(t.outs, outs)) for t in listed)
    return tuple(dict.fromkeys(fitted))


def run_fastest(run: Callable[[Tiling], None], candidates: Sequence[Tiling], key: Hashable) -> None:
    """Time the candidates when `key` is new, and from then on run the winner."""
    # Tilings sum in different orders, so choosing one by its time would not be reproducible.
    if torch.are_deterministic_algorithms_enabled() or torch.backends.cudnn.deterministic:
        return run(candidates[0])
    if key not in _fastest:
        _fastest[key] = min(candidates, key=lambda tiling: _milliseconds(partial(run, tiling)))
    return run(_fastest[key])


def _milliseconds(run: Callable[[], object]) -> float:
    try:
        return do_bench(run, warmup=2, rep=10, return_mode='median')
    except (OutOfResources, torch.OutOfMemoryError):  # OutOfResources means shared memory
        return math.inf


def multiprocessors() -> int:
    return torch.cuda.get_device_properties(torch.cuda.current_device()).multi_processor_count
