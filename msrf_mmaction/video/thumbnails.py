"""Tiny pictures of frames. FFmpeg's scaler would take longer over them than decoding does."""

import av
import numba
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy import float32 as f32

from .pictures import Geometry

_kernel = numba.njit(cache=True, error_model='numpy')
_PLANAR = {f'yuv{j}{sampling}p' for j in ('', 'j') for sampling in (420, 422, 444)}
_BT601 = 0.299, 0.114
# The shares of red and blue in luma, by FFmpeg's number for the colour matrix.
_LUMA_SHARES = {1: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601}


@_kernel
def _box_means(plane: np.ndarray, width: int, height: int, means: np.ndarray) -> None:
    """Average a flat plane, whose rows may be padded, over a grid of the shape of `means`."""
    rows, columns = means.shape
    stride = len(plane) // height
    edges = (np.arange(columns + 1) * width // columns).astype(np.uint32)
    shares = (1 / np.diff(edges)).astype(f32)
    sums, running = np.empty(width, np.int32), np.zeros(width + 1, np.int32)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        sums[:] = 0
        for y in range(top, bottom):
            line = plane[y * stride : y * stride + width]
            for x in range(width):
                sums[x] += line[x]
        total = np.int32(0)
        for x in range(width):
            total += sums[x]
            running[x + 1] = total
        share = f32(1 / (bottom - top))
        for x in range(columns):
            means[row, x] = f32(running[edges[x + 1]] - running[edges[x]]) * shares[x] * share


@_kernel
def _shrink(
    planes: tuple[np.ndarray, np.ndarray, np.ndarray],
    sizes: tuple[int, int, int, int],
    shares: tuple[float, float],
    full_range: bool,
    rgb: np.ndarray,
) -> None:
    rows, columns = rgb.shape[:2]
    luma, chroma = np.empty((rows, columns), f32), np.empty((2, rows // 2, columns // 2), f32)
    _box_means(planes[0], sizes[0], sizes[1], luma)
    _box_means(planes[1], sizes[2], sizes[3], chroma[0])
    _box_means(planes[2], sizes[2], sizes[3], chroma[1])
    black, luma_gain, gain = (0.0, 1.0, 2.0) if full_range else (16.0, 255 / 219, 255 / 112)
    red_share, blue_share = shares
    for row in range(rows // 2):
        for column in range(columns // 2):
            blue = (chroma[0, row, column] - 128) * gain * (1 - blue_share)
            red = (chroma[1, row, column] - 128) * gain * (1 - red_share)
            green = (red * red_share + blue * blue_share) / (red_share + blue_share - 1)
            for corner in range(4):
                y, x = 2 * row + corner // 2, 2 * column + corner % 2
                grey = (luma[y, x] - black) * luma_gain + 0.5
                rgb[y, x, 0] = np.int32(min(max(grey + red, 0.0), 255.0))
                rgb[y, x, 1] = np.int32(min(max(grey + green, 0.0), 255.0))
                rgb[y, x, 2] = np.int32(min(max(grey + blue, 0.0), 255.0))


def thumbnail(frame: av.VideoFrame, geometry: Geometry, scaler: VideoReformatter) -> np.ndarray:
    """Return the frame as upright RGB, averaged over areas down to the size of `geometry`."""
    width, height = geometry.stored_size
    layout, shares = frame.format.name, _LUMA_SHARES.get(frame.colorspace)
    shrinks = frame.width >= width and frame.height >= height
    if shares and layout in _PLANAR and shrinks and width % 2 == height % 2 == 0:
        y, u, v = frame.planes
        rgb = np.empty((height, width, 3), np.uint8)
        _shrink(
            (np.frombuffer(y, 'B'), np.frombuffer(u, 'B'), np.frombuffer(v, 'B')),  # type: ignore[call-overload]
            (frame.width, frame.height, u.width, u.height),
            shares,
            'j' in layout or frame.color_range == ColorRange.JPEG,
            rgb,
        )
    else:
        scaled = scaler.reformat(frame, width, height, 'rgb24', interpolation='AREA', threads=1)
        rgb = scaled.to_ndarray().copy()
    return geometry.upright(rgb)
