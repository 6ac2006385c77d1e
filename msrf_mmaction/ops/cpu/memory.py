"""Allocates channels-last tensors, splits them into tiles and passes them to Numba.

It does not import Numba, so it is safe to import before the kernels are checked.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

LANES = 64
"""The float32 values in one SIMD vector of the kernels."""

_TILE_BYTES = 6 << 20
"""Intermediate results stay about this small, so that they are reused from the cache."""

_HUGE_PAGE_FROM = 4 << 20
_CACHE_LINE = 64


def compute_dtype(x: Tensor) -> torch.dtype:
    """The type in which a layer computes on `x`, which autocast may change."""
    device = x.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype


def allocate(shape: Sequence[int], dtype: torch.dtype, strides: Sequence[int] = ()) -> Tensor:
    """An uninitialised dense tensor, contiguous unless `strides` says otherwise."""
    size = math.prod(shape) * dtype.itemsize
    if size < _HUGE_PAGE_FROM:
        storage = torch.UntypedStorage(size)
    else:
        # NumPy asks for huge pages and torch does not. Huge pages need far fewer page faults.
        raw = np.empty(size + _CACHE_LINE, np.uint8)
        storage = torch.from_numpy(raw[-raw.ctypes.data % _CACHE_LINE :][:size]).untyped_storage()
    return torch.empty(0, dtype=dtype).set_(storage, 0, shape, strides)


def new_activation(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """An uninitialised channels-last tensor of shape (N, C, T, H, W), which is not a view."""
    _, channels, frames, height, width = shape
    line = width * channels
    return allocate(shape, dtype, (frames * height * line, 1, height * line, line, channels))


def pixels(x: Tensor) -> Tensor:
    """(N, C, T, H, W) as contiguous (N, T, H, W, C): a view if it is channels-last."""
    return x.permute(0, 2, 3, 4, 1).contiguous()


def rows(x: Tensor) -> Tensor:
    """(N, C, T, H, W) as a matrix with a row per pixel."""
    return pixels(x).flatten(0, 3)


def array(x: Tensor) -> np.ndarray:
    """A NumPy view of `x`. NumPy has no bfloat16, so the kernels receive it as int16."""
    return (x.view(torch.int16) if x.dtype == torch.bfloat16 else x).numpy(force=True)


def join_narrow_rows(*matrices: np.ndarray, terms: np.ndarray) -> list[np.ndarray]:
    """Reshape matrices so that each row fills a SIMD vector, and repeat `terms` to match.

    The matrices are contiguous, and either empty or of one shape. `terms` has a value per column.
    """
    count, width = matrices[0].shape
    joined = math.gcd(count, max(1, LANES // width))
    return [*(matrix.reshape(-1, joined * width) for matrix in matrices), np.tile(terms, joined)]


def tiles(count: int, item_bytes: int, at_least: int = 1) -> Iterator[slice]:
    """Split `count` items into nearly equal slices that each fit the cache."""
    budget = _TILE_BYTES * max(1, torch.get_num_threads() // 4)
    runs = math.ceil(count / max(at_least, budget // item_bytes))
    return (slice(count * run // runs, count * (run + 1) // runs) for run in range(runs))
