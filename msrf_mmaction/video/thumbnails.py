"""Tiny pictures of frames. FFmpeg's scaler would take longer over them than decoding does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import av
import numba
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy import float32 as f32
from numpy import uint16 as u16

from .errors import VideoError
from .pictures import Geometry
from .track import Source, open_track

_kernel = numba.njit(cache=True, error_model='numpy', fastmath=True)
_LINES_A_BOX = 16  # larger boxes skip lines, which also keeps their sums within 16 bits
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
    shares = f32(1) / np.diff(edges).astype(f32)
    sums, running = np.empty(width, u16), np.zeros(width + 1, np.uint32)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        lines = range(top, bottom, 1 + (bottom - top) // _LINES_A_BOX)
        for x in range(width):
            sums[x] = 0
        for y in lines:
            line = plane[y * stride : y * stride + width]
            for x in range(width):
                sums[x] += line[x]
        total = 0
        for x in range(width):
            total += sums[x]
            running[x + 1] = total
        share = f32(1 / len(lines))
        for x in range(columns):
            means[row, x] = f32(running[edges[x + 1]] - running[edges[x]]) * shares[x] * share


@_kernel
def _shrink(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    sizes: np.ndarray,
    matrix: np.ndarray,
    rgb: np.ndarray,
) -> None:
    rows, columns = rgb.shape[:2]
    luma, chroma = np.empty((rows, columns), f32), np.empty((2, rows // 2, columns // 2), f32)
    _box_means(y, sizes[0], sizes[1], luma)
    _box_means(u, sizes[2], sizes[3], chroma[0])
    _box_means(v, sizes[2], sizes[3], chroma[1])
    tint, gain = np.empty(columns, f32), matrix[0, 0]
    for row in range(rows // 2):
        for colour in range(3):
            _, of_u, of_v, offset = matrix[colour]
            for x in range(columns // 2):
                tint[2 * x] = tint[2 * x + 1] = (
                    of_u * chroma[0, row, x] + of_v * chroma[1, row, x] + offset
                )
            for line in (2 * row, 2 * row + 1):
                for x in range(columns):
                    level = gain * luma[line, x] + tint[x]
                    rgb[line, x, colour] = np.int32(min(max(level, f32(0)), f32(255)))


def _to_rgb(red: float, blue: float, full_range: bool) -> np.ndarray:
    """Return the (3, 4) affine map from YUV, given the shares of red and blue in luma."""
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    linear = np.linalg.inv(to_yuv) * (1 if full_range else 255 / np.array([219, 224, 224]))
    return np.c_[linear, 0.5 - linear @ (0 if full_range else 16, 128, 128)].astype(f32)


def _shrinker(like: av.VideoFrame, width: int, height: int) -> Callable[[Any], np.ndarray]:
    layout, shares = like.format.name, _LUMA_SHARES.get(like.colorspace)
    shrinks = like.width >= width and like.height >= height
    if not (shares and layout in _PLANAR and shrinks and width % 2 == height % 2 == 0):
        scale = partial(VideoReformatter().reformat, interpolation='AREA', threads=1)
        return lambda frame: scale(frame, width, height, 'rgb24').to_ndarray().copy()
    sizes = np.array([like.width, like.height, like.planes[1].width, like.planes[1].height])
    matrix = _to_rgb(*shares, 'j' in layout or like.color_range == ColorRange.JPEG)

    def shrink(frame: Any) -> np.ndarray:
        rgb = np.empty((height, width, 3), np.uint8)
        y, u, v = frame.planes
        _shrink(
            np.frombuffer(y, 'B'), np.frombuffer(u, 'B'), np.frombuffer(v, 'B'), sizes, matrix, rgb
        )
        return rgb

    return shrink


def thumbnails(source: Source, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """Yield `VideoReader`'s frames, averaged over areas down to `size` (width, height)."""
    geometry, known = None, None
    with open_track(source, probe=True) as track:
        for frame in track.frames():
            geometry = geometry or replace(Geometry.of(frame), width=size[0], height=size[1])
            kind = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range
            if kind != known:
                known, shrink = kind, _shrinker(frame, *geometry.stored_size)
            yield geometry.upright(shrink(frame))
    if geometry is None:
        raise VideoError(f'{source.name}: no frame of the video can be decoded.')
