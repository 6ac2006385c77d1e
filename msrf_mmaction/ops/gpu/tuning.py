"""Lists the tilings that each kernel can run with, and finds the fastest.

`triton.autotune` does not fit: the size of the partial sums depends on the tiling, and the time to
add them up must be counted too.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import torch
import triton
from triton.testing import do_bench

from ...core.errors import short_message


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
_TENSOR_MEMORY_GENERATIONS = (10, 11)
"""For these compute capabilities, Triton cannot pipeline the inline assembly in the fold."""

chosen: dict[tuple[torch.device, str], Tiling] = {}
"""The tiling for each launch. The check's subprocess finds them, and its verdict passes them on."""


@cache
def tilings(
    kernel: str, ins: int, outs: int, itemsize: int, precision: str, generation: int
) -> tuple[Tiling, ...]:
    """Return a kernel's candidate tilings, no larger than the layer's channel counts need."""
    listed = _TILINGS[kernel]
    if generation in _TENSOR_MEMORY_GENERATIONS and kernel != 'input_gradient':
        listed = tuple(tiling for tiling in listed if tiling.stages == 1)
    if itemsize == 4 and precision == 'ieee':
        listed = (_WITHOUT_TENSOR_CORES,)
    elif itemsize == 4:
        summed = _SUMMED_AXIS[kernel]
        listed = tuple(t._replace(**{summed: getattr(t, summed) // 2}) for t in listed)
    ins, outs = (max(_SMALLEST_PRODUCT, triton.next_power_of_2(count)) for count in (ins, outs))
    fitted = (t._replace(ins=min(t.ins, ins), outs=min(t.outs, outs)) for t in listed)
    return tuple(dict.fromkeys(fitted))


def run_fastest(
    run: Callable[[Tiling], None], candidates: Sequence[Tiling], key: tuple[torch.device, str]
) -> None:
    """Run the tiling that was chosen for `key`. If there is none yet, time the candidates."""
    if key not in chosen:
        chosen[key] = _fastest(run, candidates)
    run(chosen[key])


def _fastest(run: Callable[[Tiling], None], candidates: Sequence[Tiling]) -> Tiling:
    times, errors = {}, []
    for tiling in candidates:
        try:
            times[tiling] = do_bench(partial(run, tiling), warmup=2, rep=10, return_mode='median')
        except Exception as error:  # it does not compile, or does not fit this card
            errors.append(error)
    if not times:
        cause: BaseException = errors[0]
        while cause.__cause__:  # the outer errors only quote our source
            cause = cause.__cause__
        detail = getattr(cause, 'error_message', None) or short_message(cause)
        raise RuntimeError(f'no tiling runs with Triton {triton.__version__}: {detail}')
    return min(times, key=times.__getitem__)


def generation() -> int:
    """The major compute capability of the current GPU."""
    return torch.cuda.get_device_capability()[0]


def multiprocessors() -> int:
    return torch.cuda.get_device_properties(torch.cuda.current_device()).multi_processor_count
