"""Measuring how much two thumbnails differ, allowing for motion and changes of lighting."""

import cv2
import numpy as np

from ..core.compiling import cached_njit
from .measures import FLAT

_kernel = cached_njit(fastmath=True)
_TILE = 9, 12
_MAX_CAMERA_SHIFT, _MAX_TILE_SHIFT = 1 / 3, 2  # a share of the picture; then pixels per tile
_BLUR = 0.8
_MIN_UNTINTED = 0.3
_CLOSE_ENOUGH = 0.2
_BAR_RANGE = 3
_SMALLEST_PICTURE = 9
_OTHER_FLAT_COLOUR = 30


def _between_bars(blank: np.ndarray) -> slice:
    """Return the lines inside a pair of equal bars. The line next to a bar is dropped too."""
    bar = min(int(blank.argmin()), int(blank[::-1].argmin()))
    bar += bar > 0
    inside = slice(bar, len(blank) - bar)
    return inside if len(blank) - 2 * bar >= _SMALLEST_PICTURE else slice(None)


def inside_bars(planes: np.ndarray) -> tuple[slice, slice, slice]:
    """Return the index that crops the letterbox which (T, H, W) planes share."""
    corner = int(planes[0, 0, 0])
    darkest, brightest = planes.min(axis=0), planes.max(axis=0)
    blank = (darkest >= corner - _BAR_RANGE) & (brightest <= corner + _BAR_RANGE)
    return slice(None), _between_bars(blank.all(axis=1)), _between_bars(blank.all(axis=0))


def without_bars(pair: np.ndarray) -> np.ndarray:
    """Crop the letterbox that (2, H, W, 3) frames share: it would make any two look alike."""
    return pair[inside_bars(pair[..., 1])]


@_kernel
def _difference(
    first: np.ndarray, second: np.ndarray, box: tuple[int, int, int, int], dy: int, dx: int
) -> float:
    """The mean absolute difference within a box, where the shifted second picture covers it."""
    height, width = first.shape[0], first.shape[1] // 3
    top, bottom = max(box[0], -dy), min(box[1], height - dy)
    left, right = max(box[2], -dx), min(box[3], width - dx)
    if 3 * max(bottom - top, 0) * max(right - left, 0) < (box[1] - box[0]) * (box[3] - box[2]):
        return -1.0
    total = np.float32(0)
    for y in range(top, bottom):
        here, there = first[y, 3 * left : 3 * right], second[y + dy, 3 * (left + dx) :]
        for x in range(len(here)):
            total += abs(here[x] - there[x])
    return float(total) / (3 * (bottom - top) * (right - left))


@_kernel
def _best_shift(
    first: np.ndarray,
    second: np.ndarray,
    box: tuple[int, int, int, int],
    centre: tuple[int, int],
    reach: tuple[int, int],
    step: int,
) -> tuple[float, tuple[int, int]]:
    least, best = -1.0, centre
    for dy in range(centre[0] - reach[0] * step, centre[0] + reach[0] * step + 1, step):
        for dx in range(centre[1] - reach[1] * step, centre[1] + reach[1] * step + 1, step):
            difference = _difference(first, second, box, dy, dx)
            if difference >= 0 and (least < 0 or difference < least):
                least, best = difference, (dy, dx)
    return least, best


@_kernel
def _tile_residuals(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Align the whole frames, then each tile, and return each tile's remaining difference."""
    height, width = first.shape[0], first.shape[1] // 3
    reach = int(height * _MAX_CAMERA_SHIFT / 4), int(width * _MAX_CAMERA_SHIFT / 2)
    _, camera = _best_shift(first, second, (0, height, 0, width), (0, 0), reach, 2)
    rows, columns = max(1, height // _TILE[0]), max(1, width // _TILE[1])
    residuals, tile_reach = np.empty(rows * columns), (_MAX_TILE_SHIFT, _MAX_TILE_SHIFT)
    for tile in range(rows * columns):
        y, x = divmod(tile, columns)
        top, bottom = y * height // rows, (y + 1) * height // rows
        box = top, bottom, x * width // columns, (x + 1) * width // columns
        residuals[tile], _ = _best_shift(first, second, box, camera, tile_reach, 1)
    return residuals[residuals >= 0]


def mismatch(pair: np.ndarray) -> float:
    """Return the difference between two frames after alignment, relative to their contrast."""
    # Blur, because shifts by whole pixels cannot align fine textures.
    blurred = [cv2.GaussianBlur(frame.astype(np.float32), (3, 3), _BLUR) for frame in pair]
    pictures = np.reshape(blurred, (2, pair.shape[1], -1))
    levels = pictures.mean(axis=(1, 2), keepdims=True)
    centred = pictures - levels
    contrast = np.abs(centred).mean(axis=(1, 2), keepdims=True)
    if contrast.max() < FLAT:
        return float(np.ptp(levels) > _OTHER_FLAT_COLOUR)
    contrast = np.maximum(contrast, 2 * FLAT)
    normalised = centred / contrast
    # A tint that both frames share, as under water, does not count as contrast.
    colours = normalised.reshape(-1, 3)
    untinted = np.abs(colours - cv2.mean(colours[None])[:3]).mean()
    scale = max(untinted, _MIN_UNTINTED, 2 * FLAT / contrast.max())
    left = _tile_residuals(*normalised).mean()
    # Normalising each frame misleads when the camera pans to something brighter.
    if left > _CLOSE_ENOUGH * scale:
        left = min(left, _tile_residuals(*pictures / contrast.mean()).mean())
    return float(left / scale)
