"""Transforming joints along with their image. Integer coordinates are the centres of pixels."""

import numpy as np
from numpy.typing import ArrayLike

_MAX_COORDINATE = 1e6  # larger coordinates are treated as invalid


def resized(keypoints: np.ndarray, factors: ArrayLike) -> np.ndarray:
    """Scale joints about the image's corner, which is half a pixel before the first centre."""
    scale = np.asarray(factors, np.float32)
    return keypoints * scale + (scale - 1) / 2


def mirrored(keypoints: np.ndarray, width: int) -> np.ndarray:
    return keypoints * np.array([-1, 1], np.float32) + np.array([width - 1, 0], np.float32)


def zero_where_absent(keypoints: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Move absent joints to (0, 0), which is how MMAction2's pose transforms recognise them."""
    return np.where(scores[..., None] > 0, keypoints, 0)


def usable(keypoints: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both as float32, with zeros for absent joints and for those that are not numbers."""
    keypoints, scores = (np.asarray(array, np.float32) for array in (keypoints, scores))
    valid = np.abs(keypoints) < _MAX_COORDINATE
    present = (scores > 0) & valid[..., 0] & valid[..., 1]
    return zero_where_absent(keypoints, present), np.where(present, scores, 0)
