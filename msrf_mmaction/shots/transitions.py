"""Detecting fades and dissolves, and merging detections into one boundary per transition."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, grey_closing, label

from .matching import mismatch, without_bars

_HALF_WIDTHS = 2, 4, 8, 16, 32
_MIN_DIP = 0.15  # of the variance
_DIP_SHARE = 0.8  # of what blending predicts
_BLEND_ERROR = 0.15  # a hard cut has 0.25, and unrelated pictures 0.75
_MIN_END_VARIANCE = 0.5  # relative to the middle frame's; less is a flash or a fade
_BLANK = 1.5  # the contrast of a frame that shows nothing
_FADE_STEP, _FADED = 4, 0.85  # in a fade, contrast changes by this factor in this many frames
_DIP_DEPTH = 0.25  # of the spread on both sides
_DIP_WINDOW, _LONGEST_DIP = 129, 60  # in frames; a dim stretch that is longer is a shot
_DIP_STRENGTH = 100  # above any hard cut's, and below that of a fade to blank frames


class Transition(NamedTuple):
    """An edit, such as a cut or a fade, that spans the frames `first` to `last`."""

    first: int
    last: int
    strength: float
    boundary: int
    """The first frame of the next shot, or 0 at either end of the video, where there is none."""


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum('...i,...i', rows, rows)


def dissolves(
    frames: np.ndarray, planes: np.ndarray, cuts: list[int], threshold: float
) -> Iterator[Transition]:
    """Find frames that are the mean of two different scenes, one before and one after."""
    rows = planes[:, 1::3, 1::3].reshape(len(planes), -1).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    halves = np.repeat(_HALF_WIDTHS, len(rows))
    middles = np.tile(np.arange(len(rows)), len(_HALF_WIDTHS))
    starts, ends = middles - halves, middles + halves
    usable = (starts >= 0) & (ends < len(rows)) & (middles % (1 + halves // 4) == 0)
    usable &= np.searchsorted(cuts, starts, 'right') == np.searchsorted(cuts, ends, 'right')
    starts, middles, ends = starts[usable], middles[usable], ends[usable]

    # Blending lowers the variance by a quarter of the ends' squared distance. Movement does not.
    energy = _squared_norms(rows)
    dip = (energy[starts] + energy[ends]) / 2 - energy[middles]
    for i in np.flatnonzero(dip > _MIN_DIP * energy[middles] + rows.shape[1]).tolist():
        start, middle, end = int(starts[i]), int(middles[i]), int(ends[i])
        distance = _squared_norms(rows[end] - rows[start])
        error = _squared_norms(rows[middle] - (rows[start] + rows[end]) / 2)
        if (
            error < _BLEND_ERROR * distance
            and dip[i] > _DIP_SHARE * distance / 4
            and min(energy[start], energy[end]) > _MIN_END_VARIANCE * energy[middle]
            and mismatch(without_bars(frames[[start, end]])) > threshold
        ):
            strength = -error / distance  # negative, so that any hard cut wins in `merge`
            reach = (end - start) // 4  # the ends may lie well outside the dissolve
            yield Transition(middle - reach, middle + reach, float(strength), middle)


def _faded_frames(contrast: np.ndarray) -> int:
    """Count the frames that a fade takes from blank to full contrast."""
    for t in range(len(contrast)):
        # Late in a slow fade, a few frames change the contrast by only a small factor.
        if contrast[t] >= _FADED * contrast[t : t + _FADE_STEP + t // 3].max():
            return t
    return 0


def fades(contrast: np.ndarray, flash_frames: int) -> Iterator[Transition]:
    """Find blank stretches that are not shots: fades, and brief ones at the video's ends."""
    for (blank,) in find_objects(label(contrast < _BLANK)[0]):
        out = _faded_frames(contrast[: blank.start][::-1])
        back = _faded_frames(contrast[blank.stop :])
        first, last = blank.start - out, blank.stop + back
        if blank.start == 0 or blank.stop == len(contrast):
            if out or back or blank.stop - blank.start <= flash_frames:
                yield Transition(first, last, inf, 0)
        elif (out or back) and last - first > flash_frames:
            yield Transition(first, last, inf, blank.stop)


def dips(spread: np.ndarray, flash_frames: int) -> Iterator[Transition]:
    """Find fades that have no blank frame, because they turn back early or a logo stays."""
    around = grey_closing(spread, _DIP_WINDOW, mode='nearest')
    for (low,) in find_objects(label(spread < _DIP_DEPTH * around)[0]):
        out, back = _faded_frames(spread[: low.start][::-1]), _faded_frames(spread[low.stop :])
        first, last = low.start - out, low.stop + back
        if (out or back) and last - first > flash_frames and low.stop - low.start <= _LONGEST_DIP:
            yield Transition(first, last, _DIP_STRENGTH, low.stop)


def merge(transitions: Iterable[Transition], gap: int) -> list[Transition]:
    """Merge transitions at most `gap` frames apart. The strongest one sets the boundary."""
    merged: list[Transition] = []
    for new in sorted(transitions, key=lambda transition: transition[:3]):
        if merged and new.first - merged[-1].last <= gap:
            old = merged.pop()
            strongest = new if new.strength > old.strength else old
            new = strongest._replace(first=old.first, last=max(old.last, new.last))
        merged.append(new)
    return merged
