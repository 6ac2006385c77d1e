"""Winograd's transforms over time and height, as sparse matrices that mix rows of a tensor.

F(m, 3) gives m outputs from m + 2 products instead of 3m. Inputs and taps are mixed into m + 2
planes, each plane gets one product, and the results are mixed back.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .memory import allocate, array
from .simd import LANES, filled, load, store
from .threads import Team, entry_point, parallel, team

_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 0.5, -2)}
"""The points, besides infinity, at which F(m, 3) is evaluated. These give the least rounding."""
_BLOCK = 16 * LANES
"""Rows are mixed this many values at a time, so that a window's inputs stay in the cache."""


@parallel
def _mix_blocks(
    part: int,
    start: int,
    stop: int,
    order: np.ndarray,
    starts: np.ndarray,
    picks: np.ndarray,
    factors: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> None:
    length = source.shape[2]
    for job in range(start, stop):
        strip, turn = divmod(job, len(order))
        item, block = divmod(strip, -(-length // _BLOCK))
        row = order[turn]
        for c in range(block * _BLOCK, min(length, (block + 1) * _BLOCK), LANES):
            total = filled(0)
            for entry in range(starts[row], starts[row + 1]):
                total = total + filled(factors[entry]) * load(source, (item, picks[entry], c))
            store(target, (item, row, c), total)


@entry_point
def _mix(team: Team, count: int, args: tuple) -> None:
    _mix_blocks(team, count, args)


class Mixer:
    """Transforms an (items, rows, length) tensor to the shape (planes, windows, items, length).

    `time` and `height` are (planes, windows, positions) arrays. A row is a (time, height) pair.
    """

    def __init__(self, time: np.ndarray, height: np.ndarray) -> None:
        cleaned = (np.where(abs(axis) < 1e-9, 0, axis) for axis in (time, height))
        axes = (axis.reshape(-1, axis.shape[2]) for axis in cleaned)
        matrix = sparse.kron(*map(sparse.coo_array, axes), format='csr').astype(np.float32)
        matrix.eliminate_zeros()
        self._shape = (len(time) * len(height), time.shape[1] * height.shape[1])
        planes_first = np.arange(matrix.shape[0]).reshape(*time.shape[:2], *height.shape[:2])
        self._matrix = matrix[planes_first.transpose(0, 2, 1, 3).ravel()]
        self._transposed = self._matrix.T.tocsr()
        self._by_window = np.arange(matrix.shape[0]).reshape(self._shape).T.ravel()
        self._in_order = np.arange(matrix.shape[1])

    def to_planes(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        x = x.view(len(x), len(self._in_order), -1)
        planes = allocate((*self._shape, len(x), x.shape[2]), dtype)
        self._apply(self._matrix, self._by_window, x, planes.flatten(0, 1).transpose(0, 1))
        return planes

    def from_planes(self, planes: Tensor, out: Tensor) -> None:
        """The adjoint of `to_planes`."""
        source = planes.view(len(self._by_window), len(out), -1).transpose(0, 1)
        target = out.view(len(out), len(self._in_order), -1)
        self._apply(self._transposed, self._in_order, source, target)

    @staticmethod
    def _apply(matrix: sparse.csr_array, order: np.ndarray, source: Tensor, target: Tensor) -> None:
        jobs = len(source) * math.ceil(source.shape[2] / _BLOCK) * len(order)
        entries = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)
        _mix(team(), jobs, (order, *entries, array(source), array(target)))


class Plan(NamedTuple):
    inputs: Mixer
    taps: Mixer
    outputs: Mixer


def _axis(length: int, dilation: int, largest_m: int) -> tuple[np.ndarray, ...]:
    """The input, kernel and output transforms of an axis. Dilation d interleaves d of each."""
    m = largest_m if length > 2 * dilation else 2

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[m], terms, increasing=True), np.eye(terms)[-1]])

    firsts = np.array([first for first in range(length) if first % (m * dilation) < dilation])

    def placed(matrix: np.ndarray, lead: int) -> np.ndarray:
        # Positions outside the axis match nothing, which is the zero padding.
        positions = firsts[:, None] + (np.arange(matrix.shape[1]) - lead) * dilation
        return np.einsum('pk,wkl->pwl', matrix, positions[..., None] == np.arange(length))

    # Correlation is the transpose of a polynomial product: evaluate, multiply, interpolate.
    interpolation = np.linalg.inv(evaluation(m + 2)).T
    return placed(interpolation, lead=1), evaluation(3)[:, None], placed(evaluation(m), lead=0)


@functools.lru_cache
def plan(dtype: torch.dtype, time: tuple[int, int], height: tuple[int, int] | None) -> Plan:
    """The transforms over time and, if it is given, height. Each is a (length, dilation)."""
    # F(4, 3) amplifies rounding too much for bfloat16's eight bits.
    largest_m = 4 if dtype == torch.float32 else 2
    over_height = _axis(*height, largest_m) if height else (np.ones((1, 1, 1)),) * 3
    return Plan(*map(Mixer, _axis(*time, largest_m), over_height))
