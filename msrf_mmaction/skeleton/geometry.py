"""Moving joints as their image moves. Whole coordinates are the centres of pixels."""

import numpy as np
from numpy.typing import ArrayLike

_FAR = 1e6  # a coordinate beyond this is not a position


def resized(keypoints: np.ndarray, factors: ArrayLike) -> np.ndarray:
    """An image is resized about its corner, which is half a pixel from the first centre."""
    scale = np.asarray(factors, np.float32)
    return keypoints * scale + (scale - 1) / 2


def mirrored(keypoints: np.ndarray, width: int) -> np.ndarray:
    return keypoints * np.array([-1, 1], np.float32) + np.array([width - 1, 0], np.float32)


def zero_where_absent(keypoints: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """MMAction2's pose steps know an absent joint by its place, (0, 0)."""
    return np.where(scores[..., None] > 0, keypoints, 0)


def usable(keypoints: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both as float32, with zeros for absent joints and for those that are not numbers."""
    keypoints, scores = (np.asarray(array, np.float32) for array in (keypoints, scores))
    near = np.abs(keypoints) < _FAR
    present = (scores > 0) & near[..., 0] & near[..., 1]
    return zero_where_absent(keypoints, present), np.where(present, scores, 0)
