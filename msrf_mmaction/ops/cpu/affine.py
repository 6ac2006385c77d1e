"""What follows a convolution, in one pass: scale and shift, add the shortcut, rectify."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from .memory import array
from .simd import LANES, load, store, where_positive
from .threads import Team, entry_point, parallel, team


@parallel
def _apply_rows(
    part: int, start: int, stop: int, y: np.ndarray, scale: np.ndarray, shift: np.ndarray, shortcut: np.ndarray, relu: bool, out: np.ndarray
) -> None:
    for row in range(start, stop):
        for c in range(0, y.shape[1], LANES):
            value = load(y, (row, c)) * load(scale, (c,)) + load(shift, (c,))
            if len(shortcut):
                value = value + load(shortcut, (row, c))
            store(out, (row, c), where_positive(value, value) if relu else value)


@entry_point
def _apply(team: Team, count: int, args: tuple) -> None:
    _apply_rows(team, count, args)


@dataclass(frozen=True)
class Affine:
    scale: Tensor
    shift: Tensor
    shortcut: Tensor | None
    """A row per pixel, like the output."""
    relu: bool

    def write(self, y: Tensor, out: Tensor, rows: slice) -> None:
        """Set `out[rows]` from `y`, which may be that very memory."""
        shortcut = y[:0] if self.shortcut is None else self.shortcut[rows]
        args = (array(y), array(self.scale), array(self.shift), array(shortcut), self.relu, array(out[rows]))
        _apply(team(), len(y), args)
