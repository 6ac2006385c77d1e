"""Applies a per-channel scale and shift, the shortcut and ReLU in one pass over memory."""

import numpy as np
from torch import Tensor

from .memory import array, join_narrow_rows
from .simd import LANES, load, store, where_positive
from .threads import Team, entry_point, parallel, team


@parallel
def _apply_rows(
    part: int,
    start: int,
    stop: int,
    y: np.ndarray,
    shortcut: np.ndarray,
    out: np.ndarray,
    terms: np.ndarray,
    relu: bool,
) -> None:
    for row in range(start, stop):
        for c in range(0, y.shape[1], LANES):
            value = load(y, (row, c)) * load(terms, (0, c)) + load(terms, (1, c))
            if len(shortcut):
                value = value + load(shortcut, (row, c))
            store(out, (row, c), where_positive(value, value) if relu else value)


@entry_point
def _apply(team: Team, count: int, args: tuple) -> None:
    _apply_rows(team, count, args)


class Affine:
    """Per-channel float32 `scale` and `shift`; `shortcut` has a row per pixel, like the output."""

    def __init__(self, scale: Tensor, shift: Tensor, shortcut: Tensor | None, relu: bool) -> None:
        self.scale = scale
        self._terms = np.array([array(scale), array(shift)])
        self._shortcut = None if shortcut is None else array(shortcut)
        self._relu = relu

    def write(self, y: Tensor, out: Tensor, rows: slice) -> None:
        """Write the result for `y` to `out[rows]`. The two may share their memory."""
        target = array(out)[rows]
        shortcut = target[:0] if self._shortcut is None else self._shortcut[rows]
        operands = join_narrow_rows(array(y), shortcut, target, terms=self._terms)
        _apply(team(), len(operands[0]), (*operands, self._relu))
