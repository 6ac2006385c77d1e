"""Statistics of frames and of their differences. Frames are (T, H, W, 3) RGB thumbnails."""

from functools import cache

import cv2
import numpy as np
from scipy.fft import dct
from scipy.special import entr

from ..core.compiling import cached_njit

_kernel = cached_njit()
# The ten lowest frequencies after the mean, which says nothing of a picture's layout.
_DCT_ROWS = 0, 1, 2, 1, 0, 0, 1, 2, 3, 2
_DCT_COLUMNS = 1, 0, 0, 1, 2, 3, 2, 1, 0, 2
FLAT = 1.0  # a picture with a lower standard deviation, in grey levels, is blank


def blue(frames: np.ndarray) -> np.ndarray:
    return cv2.extractChannel(frames.reshape(len(frames), -1, 3), 2).reshape(frames.shape[:-1])


def grey(frames: np.ndarray) -> np.ndarray:
    stacked = cv2.cvtColor(frames.reshape(len(frames), -1, 3), cv2.COLOR_RGB2GRAY)
    return stacked.reshape(frames.shape[:-1])


@_kernel
def histograms(planes: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(planes), 256), np.int32)
    for frame in range(len(planes)):
        for level in planes[frame].ravel():
            counts[frame, level] += 1
    return counts


def entropy(counts: np.ndarray) -> np.ndarray:
    """Return the entropy of each histogram, in bits."""
    pixels = counts[0].sum()
    bits_by_count = entr(np.arange(pixels + 1) / pixels) / np.log(2)
    return bits_by_count[counts].sum(axis=1)


def mean_and_contrast(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the standard deviation of each histogram."""
    levels, pixels = np.arange(256), counts[0].sum()
    mean, square = (np.einsum('tl,l', counts, levels**power) / pixels for power in (1, 2))
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


def spread(counts: np.ndarray) -> np.ndarray:
    """Return each histogram's mean distance from its median. A small logo hardly adds to it."""
    below, pixels = counts.cumsum(axis=1), counts[0].sum()
    return np.minimum(below, pixels - below).sum(axis=1) / pixels


@_kernel
def pixel_distance(planes: np.ndarray) -> np.ndarray:
    """Return each plane's mean absolute difference from the one before it, and 0 for the first."""
    distances = np.zeros(len(planes))
    for t in range(1, len(planes)):
        before, now, total = planes[t - 1].ravel(), planes[t].ravel(), np.int32(0)
        for i in range(len(now)):
            total = np.int32(total + abs(np.int32(now[i]) - np.int32(before[i])))
        distances[t] = total / len(now)
    return distances


@cache
def _cosines(length: int) -> np.ndarray:
    return dct(np.eye(length, dtype=np.float32) / length**0.5, axis=0, norm='ortho')[:4]


def dct_vector(frames: np.ndarray) -> np.ndarray:
    """Return ten coefficients of each colour plane's cosine transform, as (T, 3, 10) levels."""
    height, width = frames.shape[1:3]
    planes = frames.transpose(0, 3, 1, 2).astype(np.float32)
    return (_cosines(height) @ planes @ _cosines(width).T)[..., _DCT_ROWS, _DCT_COLUMNS]


def cosine_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Cosine distance, with a constant appended to both vectors so that flat frames have one."""

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (a * b).sum(axis=-1) + FLAT**2

    return 1 - dot(first, second) / np.sqrt(dot(first, first) * dot(second, second))
