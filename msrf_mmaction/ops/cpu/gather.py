"""Folds the scales of an input into one matrix, and computes the gradient of that step.

The fold is S[p, tap] = sum over dilations d of mix[d] * x[p + d * tap], where p is a pixel, a tap
is a position in the kernel, and `mix` holds the scale weights. A line is one row of output pixels.
Lines are numbered consecutively across clips and frames.
"""

import functools

import numpy as np
import torch
from torch import Tensor

from ..definition import Geometry
from .memory import allocate, array
from .simd import LANES, filled, load, store
from .threads import Team, entry_point, parallel, team

Tables = tuple[np.ndarray, ...]


@functools.lru_cache(maxsize=512)
def _tables(size: tuple[int, ...], geometry: Geometry) -> tuple[Tables, Tables]:
    """Return two lookup tables for each axis, both indexed by [position, tap, scale].

    The first gives the input that an output reads, or -1 for padding. The second gives the output
    that reads an input, or -1 for none.
    """
    sources, readers = [], []
    dilations = [(geometry.time_dilation,), geometry.dilations, geometry.dilations]
    for length, taps, step, scales in zip(
        size, geometry.kernel, geometry.stride, dilations, strict=True
    ):
        offsets = np.outer(np.arange(taps) - taps // 2, scales)
        source = np.arange(0, length, step)[:, None, None] + offsets
        sources.append(np.where((source >= 0) & (source < length), source, -1))
        centre = np.arange(length)[:, None, None] - offsets
        is_read = (centre >= 0) & (centre < length) & (centre % step == 0)
        readers.append(np.where(is_read, centre // step, -1))
    return tuple(sources), tuple(readers)


@parallel
def _gather_lines(
    part: int,
    start: int,
    stop: int,
    first_line: int,
    x: np.ndarray,
    mix: np.ndarray,
    sources: Tables,
    folded: np.ndarray,
) -> None:
    source_t, source_h, source_w = sources
    _, width, taps_t, taps_h, taps_w, channels = folded.shape
    for line in range(start, stop):
        frame, h = divmod(first_line + line, len(source_h))
        n, t = divmod(frame, len(source_t))
        for w in range(width):
            for i in range(taps_t):
                at_t = source_t[t, i, 0]
                for j in range(taps_h):
                    for k in range(taps_w):
                        for c in range(0, channels, LANES):
                            total = filled(0)
                            for d in range(len(mix)):
                                at_h, at_w = source_h[h, j, d], source_w[w, k, d]
                                if (at_t | at_h | at_w) >= 0:
                                    value = load(x, (n, at_t, at_h, at_w, c))
                                    total = total + value * load(mix, (d, c))
                            store(folded, (line, w, i, j, k, c), total)


@parallel
def _spread_lines(
    part: int,
    start: int,
    stop: int,
    first_input_line: int,
    first_line: int,
    output_size: tuple[int, int],
    x: np.ndarray,
    mix: np.ndarray,
    readers: Tables,
    grad_folded: np.ndarray,
    grad_x: np.ndarray,
    grad_mix: np.ndarray,
) -> None:
    # Each input pixel pulls from its readers, so no two threads write to one place.
    reader_t, reader_h, reader_w = readers
    _, frames, height, width, channels = x.shape
    lines, _, taps_t, taps_h, taps_w, _ = grad_folded.shape
    for input_line in range(first_input_line + start, first_input_line + stop):
        frame, h = divmod(input_line, height)
        n, t = divmod(frame, frames)
        for w in range(width):
            for c in range(0, channels, LANES):
                total = load(grad_x, (n, t, h, w, c))
                for d in range(len(mix)):
                    at_scale = filled(0)
                    for i in range(taps_t):
                        at_t = reader_t[t, i, 0]
                        for j in range(taps_h):
                            at_h = reader_h[h, j, d]
                            line = (n * output_size[0] + at_t) * output_size[1] + at_h - first_line
                            if (at_t | at_h | line) < 0 or line >= lines:
                                continue
                            for k in range(taps_w):
                                at_w = reader_w[w, k, d]
                                if at_w >= 0:
                                    at_scale = at_scale + load(
                                        grad_folded, (line, at_w, i, j, k, c)
                                    )
                    total = total + at_scale * load(mix, (d, c))
                    if len(grad_mix):
                        share = at_scale * load(x, (n, t, h, w, c))
                        store(grad_mix, (part, d, c), load(grad_mix, (part, d, c)) + share)
                store(grad_x, (n, t, h, w, c), total)


@entry_point
def _gather(team: Team, count: int, args: tuple) -> None:
    _gather_lines(team, count, args)


@entry_point
def _spread(team: Team, count: int, args: tuple) -> None:
    _spread_lines(team, count, args)


class Fold:
    """Computes the fold of one (N, T, H, W, C) input, for a range of output lines at a time."""

    def __init__(self, x: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> None:
        self._x = x
        self.is_identity = scale_weights is None and geometry == Geometry((1, 1, 1))
        if scale_weights is None:
            scale_weights = torch.ones(len(geometry.dilations), x.shape[-1])
        self._mix = array(scale_weights.float().contiguous())
        self._sources, self._readers = _tables(x.shape[1:4], geometry)
        self._frames, self._height, self.width = map(len, self._sources)
        self._line_shape = (self.width, *geometry.kernel, x.shape[-1])
        self.lines = len(x) * self._frames * self._height

    def gather(self, lines: slice) -> Tensor:
        """Return S for these lines, with a row per pixel and a column per tap and channel."""
        if self.is_identity:
            return self._x.flatten(0, 2)[lines].flatten(0, 1)
        folded = allocate((lines.stop - lines.start, *self._line_shape), self._x.dtype)
        args = (lines.start, array(self._x), self._mix, self._sources, array(folded))
        _gather(team(), len(folded), args)
        return folded.view(len(folded) * self.width, -1)

    def spread(
        self, lines: slice, grad_folded: Tensor, grad_x: Tensor, grad_mix: Tensor | None
    ) -> None:
        """Backpropagate the gradient of these lines' fold, adding to `grad_x` and `grad_mix`."""
        workers = team()
        scales, channels = self._mix.shape
        # Padded to whole vectors, because reading back a partial store is many times slower.
        shape = 0 if grad_mix is None else workers[2], scales, -(-channels // LANES) * LANES
        partial_sums = np.zeros(shape, np.float32)
        first, last = self._input_lines(lines)
        args = (
            first,
            lines.start,
            (self._frames, self._height),
            array(self._x),
            self._mix,
            self._readers,
            array(grad_folded.view(-1, *self._line_shape)),
            array(grad_x),
            partial_sums,
        )
        _spread(workers, last - first, args)
        if grad_mix is not None:
            grad_mix += torch.from_numpy(partial_sums.sum(0)[:, :channels])

    def _input_lines(self, lines: slice) -> tuple[int, int]:
        """Return the start and stop of the input lines that these output lines read."""
        _, frames, height = self._x.shape[:3]
        frame, h = np.divmod(np.arange(lines.start, lines.stop), self._height)
        n, t = np.divmod(frame, self._frames)
        at_t, at_h = self._sources[0][t].reshape(len(t), -1, 1), self._sources[1][h]
        at_h = at_h.reshape(len(h), 1, -1)
        read = ((n[:, None, None] * frames + at_t) * height + at_h)[(at_t | at_h) >= 0]
        return int(read.min()), int(read.max()) + 1
