"""Numbers that describe frames and their differences. Frames are (T, H, W, 3) RGB thumbnails."""

import cv2
import numba
import numpy as np
from scipy.fft import dctn
from scipy.special import entr

_kernel = numba.njit(cache=True)
# The ten lowest frequencies after the mean, which says nothing of a picture's layout.
_DCT_ROWS = 0, 1, 2, 1, 0, 0, 1, 2, 3, 2
_DCT_COLUMNS = 1, 0, 0, 1, 2, 3, 2, 1, 0, 2
FLAT = 1.0  # a standard deviation, in levels, below which a picture shows nothing


def grey(frames: np.ndarray) -> np.ndarray:
    stacked = cv2.cvtColor(frames.reshape(len(frames), -1, 3), cv2.COLOR_RGB2GRAY)
    return stacked.reshape(frames.shape[:-1])


@_kernel
def _histograms(planes: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(planes), 256), np.int32)
    for frame in range(len(planes)):
        for level in planes[frame].ravel():
            counts[frame, level] += 1
    return counts


def entropy(planes: np.ndarray) -> np.ndarray:
    """Return the entropy of each (H, W) plane's levels, in bits."""
    pixels = planes[0].size
    bits_by_count = entr(np.arange(pixels + 1) / pixels) / np.log(2)
    return bits_by_count[_histograms(planes)].sum(axis=1)


def pixel_distance(planes: np.ndarray) -> np.ndarray:
    """Return each plane's mean absolute difference from the one before it, and 0 for the first."""
    rows = planes.reshape(len(planes), -1)
    before = np.concatenate([rows[:1], rows[:-1]])
    return cv2.absdiff(rows, before).sum(axis=1, dtype=np.uint32) / rows.shape[1]


def dct_vector(plane: np.ndarray) -> np.ndarray:
    """Return ten coefficients of the cosine transform, in units of levels."""
    spectrum = dctn(plane.astype(np.float32), s=np.maximum(plane.shape, 4), norm='ortho')
    return spectrum[_DCT_ROWS, _DCT_COLUMNS] / np.sqrt(plane.size)


def cosine_distance(first: np.ndarray, second: np.ndarray) -> float:
    """A shared extra coordinate makes it 0 between flat frames, and near 1 from flat to others."""
    shared = FLAT**2
    lengths = np.sqrt((first @ first + shared) * (second @ second + shared))
    return float(1 - (first @ second + shared) / lengths)
