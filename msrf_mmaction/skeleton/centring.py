"""Centring poses on the canvas with a virtual camera that moves as little as possible."""

import numpy as np
from scipy.ndimage import grey_closing

from .geometry import usable

_FILL = 0.9  # of the canvas's shorter side
_MIN_RELATIVE_SCORE = 0.3  # of a person's best score; weaker joints are too noisy to frame by
_BYSTANDER = 0.5  # people below this share of the largest person's size are not framed
_SIZE_JUMP, _POSITION_JUMP = 1.5, 0.5  # between neighbouring frames; the second is in sizes
_MAX_ZOOM_OUT = 1.25  # how far the view widens for movement before it follows instead
_MIN_SIZE = 0.25  # of the usual size, so that a lone head does not fill the canvas


def _without_dips(sizes: np.ndarray) -> np.ndarray:
    """Remove dips of one or two frames, which come from crouching or undetected legs."""
    return grey_closing(sizes, 3, mode='nearest')


def _boxes(keypoints: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (T, 2) corners of the box around the main people. No frame may be empty."""
    confident = (scores > _MIN_RELATIVE_SCORE * scores.max(axis=2, keepdims=True))[..., None]
    low = np.where(confident, keypoints, np.inf).min(axis=2)
    high = np.where(confident, keypoints, -np.inf).max(axis=2)
    sizes = (high - low).max(axis=2)
    largest = sizes.max(axis=0)
    main = (sizes >= np.minimum(_BYSTANDER * _without_dips(largest), largest))[..., None]
    return np.where(main, low, np.inf).min(axis=0), np.where(main, high, -np.inf).max(axis=0)


def _segment_starts(low: np.ndarray, high: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the first frame of each run without a jump, such as a cut or another person."""
    sizes = _without_dips(sizes)
    smaller, larger = np.minimum(sizes[1:], sizes[:-1]), np.maximum(sizes[1:], sizes[:-1])
    # Count only the shift that both edges of a box share; the rest is a change of shape.
    shifts = np.diff(low, axis=0), np.diff(high, axis=0)
    moves = np.linalg.norm(np.clip(0, np.minimum(*shifts), np.maximum(*shifts)), axis=1)
    jumps = (larger > _SIZE_JUMP * smaller) | (moves > _POSITION_JUMP * larger)
    return np.flatnonzero([True, *jumps])


def _views(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (T, 2) centre and the (T, 1) side of a square around each box."""
    sizes = (high - low).max(axis=1)
    sizes = np.maximum(sizes, max(_MIN_SIZE * np.median(sizes), 1))
    starts = _segment_starts(low, high, sizes)
    segment = np.searchsorted(starts, np.arange(len(sizes)), side='right') - 1
    all_low, all_high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    largest = np.maximum.reduceat(sizes, starts)
    extent = (all_high - all_low).max(axis=1)
    sides = np.clip(extent, largest, _MAX_ZOOM_OUT * largest)[segment, None]
    return np.clip(((all_low + all_high) / 2)[segment], high - sides / 2, low + sides / 2), sides


def centred(keypoints: np.ndarray, scores: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Move and scale one clip's (people, T, joints, 2) so that the main people fill `shape`.

    Frames share one view between jumps. A view per frame would shake with the estimator's noise,
    hide a person's jump, and enlarge a person who crouches.
    """
    keypoints, scores = usable(keypoints, scores)
    seen = scores.any(axis=(0, 2))
    if seen.any():
        centres, sides = _views(*_boxes(keypoints[:, seen], scores[:, seen]))
        from_centre = (keypoints[:, seen] - centres[:, None]) / sides[:, None]
        keypoints[:, seen] = from_centre * _FILL * min(shape) + (np.array(shape[::-1]) - 1) / 2
    return keypoints
