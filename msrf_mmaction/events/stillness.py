"""Recognising blank and frozen footage, to which a classifier would still give some class."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

_THUMBNAIL_SIZE = 64, 48  # shrinking averages the noise of the sensor and the codec away
_SECONDS_BETWEEN_LOOKS = 0.19
_BLANK_RANGE = 12  # grey levels between a thumbnail's darkest and brightest pixel
_CHANGE = 6  # grey levels, in any pixel of a thumbnail
_FEWEST_CHANGES = 2  # a single change is a cut from one still picture to another


class StillnessCheck:
    """Watches the last `seconds` of a video."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._looks: deque[tuple[float, bool, bool]] = deque()  # time, is blank, has changed
        self._last_look = -math.inf
        self._reference: np.ndarray | None = None

    def add(self, time: float, pixels: Callable[[tuple[int, int]], np.ndarray]) -> None:
        """Take the frame that is shown at `time`, as a function that converts it to a size."""
        if time - self._last_look < _SECONDS_BETWEEN_LOOKS:
            return
        picture = pixels(_THUMBNAIL_SIZE).mean(axis=2, dtype=np.float32)
        reference = picture if self._reference is None else self._reference
        has_changed = bool(np.abs(picture - reference).max() > _CHANGE)
        # Keep the reference until the picture changes, so that slow motion adds up.
        self._reference, self._last_look = picture if has_changed else reference, time
        self._looks.append((time, bool(np.ptp(picture) < _BLANK_RANGE), has_changed))
        # Count looks as well as seconds, because a live source may have dropped frames.
        while len(self._looks) > 2 * _FEWEST_CHANGES and self._looks[0][0] < time - self._seconds:
            self._looks.popleft()

    def is_still(self) -> bool:
        """Whether those seconds are mostly of one colour, or nothing moves in them."""
        blanks = sum(is_blank for _, is_blank, _ in self._looks)
        changes = sum(has_changed for _, _, has_changed in self._looks)
        return 2 * blanks > len(self._looks) or changes < _FEWEST_CHANGES
