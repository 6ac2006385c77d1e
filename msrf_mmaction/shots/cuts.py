"""Detecting hard cuts: the paper's two steps (section 4.1), then tests for motion and flashes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import rank_filter

from ..core.errors import InputError
from .matching import mismatch, without_bars
from .measures import blue, cosine_distance, dct_vector, pixel_distance

LONGEST_FLASH = 30
_MIN_PIXEL_CHANGE = 1.5  # in levels: above coding noise, below a cut in a dim video
_PROMINENT, _SPIKE = 1.5, 6  # times the usual change nearby
_SHARE_OF_CONTRAST = 0.5
_ALWAYS_LARGE = 15  # in grey levels; a cap, because a letterbox inflates the contrast
_MIN_DCT_DISTANCE, _NEW_LAYOUT = 0.04, 0.15
_SPIKE_DISCOUNT = 0.6  # scales the threshold for an isolated spike in calm footage
_PAIRS_TO_COMPARE = 3
_FLASH_GAIN, _FLASH_LOSS = 30, 0.25  # in levels: a flash brightens much, and darkens nothing
_FLASH_STEP = 10  # in the mean level, which movement changes less
_NEIGHBOURS = -3, -2, -1, 1, 2, 3
_TAKE_DISCOUNT = 0.44  # comes off the threshold for a cut between two takes of one scene
_TAKE_PROMINENCE = 2.5  # times the largest mismatch within reach
_TAKE_REACH = 15  # in frames; shorter, and each step of a low frame rate would be a cut


@dataclass(frozen=True, kw_only=True)
class CutSettings:
    """The settings of the cut detector.

    Attributes:
        threshold: The smallest `mismatch` that counts as a cut. Unrelated pictures have about 1.
        flash_frames: A change that lasts at most this many frames is a flash, not a shot.
    """

    threshold: float = 0.55
    flash_frames: int = 4

    def __post_init__(self) -> None:
        if not isinstance(self.threshold, int | float) or not 0 < self.threshold < 2:
            raise InputError(f'threshold must be between 0 and 2, not {self.threshold!r}.')
        if not isinstance(self.flash_frames, int) or not 0 <= self.flash_frames <= LONGEST_FLASH:
            raise InputError(
                f'flash_frames must be from 0 to {LONGEST_FLASH}, not {self.flash_frames!r}.'
            )
        object.__setattr__(self, 'threshold', float(self.threshold))  # 1 and 1.0 share a cache


def prominence(change: np.ndarray, reach: int) -> np.ndarray:
    """Divide each change by the second largest nearby: the largest may be another cut."""
    around = np.arange(-reach, reach + 1) != 0
    return change / (rank_filter(change, -2, footprint=around, mode='constant') + 0.2)


def candidates(change: np.ndarray, prominent: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Step 1: flag pixel distances that are large for their neighbours or for the contrast."""
    large = change > np.minimum(_SHARE_OF_CONTRAST * contrast, _ALWAYS_LARGE)
    return (change > _MIN_PIXEL_CHANGE) & (large | (prominent > _PROMINENT))


def dct_distance(pair: np.ndarray) -> float:
    """Step 2. The paper uses only the blue plane; we take all three, as some scenes lack blue."""
    return float(cosine_distance(*dct_vector(pair)).max())


def _scene_returns(frames: np.ndarray, cut: int, reach: int, limit: float) -> bool:
    """Whether a picture from just before `cut` is seen again just after it, as after a flash."""
    pairs = [
        (before, after)
        for before in range(max(cut - reach - 1, 0), cut)
        for after in range(cut, min(before + reach + 2, len(frames)))
    ]
    pairs.remove((cut - 1, cut))
    pairs.sort(key=lambda pair: cv2.norm(frames[pair[0]], frames[pair[1]], cv2.NORM_L1))
    closest = pairs[:_PAIRS_TO_COMPARE]
    return any(mismatch(without_bars(frames[list(pair)])) < limit for pair in closest)


def _flash_at_an_end(frames: np.ndarray, cut: int, reach: int) -> bool:
    """Whether `cut` is the edge of a flash at the very start or end of the video."""
    gain = frames[cut].astype(np.int16) - frames[cut - 1]
    return any(
        length <= reach and lit.mean() > _FLASH_GAIN and np.maximum(-lit, 0).mean() < _FLASH_LOSS
        for length, lit in ((cut, -gain), (len(frames) - cut, gain))
    )


def hard_cuts(
    frames: np.ndarray,
    grey_change: np.ndarray,
    levels: np.ndarray,
    contrast: np.ndarray,
    settings: CutSettings,
) -> Iterator[tuple[int, float]]:
    """Yield the first frame after each cut, with the mismatch across it."""

    @cache
    def mismatch_at(t: int) -> float:
        return mismatch(without_bars(frames[t - 1 : t + 1])) if 0 < t < len(frames) else 0.0

    @cache
    def is_flash(t: int, threshold: float) -> bool:
        limit, reach = max(threshold, 0.6 * mismatch_at(t)), settings.flash_frames
        return _scene_returns(frames, t, reach, limit) or _flash_at_an_end(frames, t, reach)

    def in_fast_motion(t: int) -> bool:
        """Whether nearby frames differ just as much. The two edges of a flash do not count."""
        similar = [
            near
            for near in (t + offset for offset in _NEIGHBOURS)
            if _PROMINENT * mismatch_at(near) > mismatch_at(t)
        ]
        lit = [near for near in similar if abs(levels[near] - levels[near - 1]) > _FLASH_STEP]
        return len(similar) - sum(is_flash(near, settings.threshold) for near in lit) > 1

    # Blue alone would miss a cut between scenes that have none.
    change = np.maximum(pixel_distance(blue(frames)), grey_change)
    near, far = prominence(change, 3), prominence(change, 8)

    def is_new_scene(t: int) -> bool:
        # The DCT misses a new colour in the same layout, and flat frames.
        drastic = change[t] > contrast[t - 1 : t + 1].mean()
        if not drastic:
            layout = dct_distance(without_bars(frames[t - 1 : t + 1]))
            if layout < _MIN_DCT_DISTANCE:
                return False
            drastic = layout > _NEW_LAYOUT
        # With repeated frames, every real step is a spike among its nearest neighbours.
        spike = far[t] > _SPIKE or (near[t] > _SPIKE / 2 and drastic)
        threshold = settings.threshold * (_SPIKE_DISCOUNT if spike else 1)
        if mismatch_at(t) < threshold:
            return False
        return (spike or not in_fast_motion(t)) and not is_flash(t, threshold)

    def is_new_take(t: int) -> bool:
        """Within one scene much of the picture stays, but far less than in any step nearby."""
        threshold = settings.threshold - _TAKE_DISCOUNT
        if far[t] < _SPIKE / 2 or mismatch_at(t) < threshold:
            return False
        others = set(range(max(t - _TAKE_REACH, 1), min(t + _TAKE_REACH + 1, len(frames)))) - {t}
        largest = sorted(others, key=lambda other: change[other])[-_PAIRS_TO_COMPARE:]
        usual = max(map(mismatch_at, largest), default=np.inf)
        # Near either end of the video, the second edge of a flash may be out of sight.
        is_inside = settings.flash_frames < t < len(frames) - settings.flash_frames
        return is_inside and mismatch_at(t) > _TAKE_PROMINENCE * usual

    for t in np.flatnonzero(candidates(change, near, contrast)).tolist():
        if is_new_scene(t) or is_new_take(t):
            yield t, mismatch_at(t)
