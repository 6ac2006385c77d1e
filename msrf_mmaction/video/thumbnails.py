"""Shrinking frames to thumbnails. FFmpeg's scaler would take longer than decoding does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy import float32 as f32
from numpy import uint16 as u16
from numpy import uint64 as u64

from ..core.compiling import cached_njit
from .colours import convert, is_hdr
from .errors import VideoError
from .pictures import Geometry
from .track import VideoSource, open_track

_kernel = cached_njit(error_model='numpy', fastmath=True)
_MAX_SAMPLES = 16  # per side of a box; larger boxes are subsampled, so sums fit in 16 bits
_PLANAR = {f'yuv{j}{sampling}p' for j in ('', 'j') for sampling in (420, 422, 444)}
_BT601 = 0.299, 0.114
# The shares of red and blue in luma, by FFmpeg's number for the colour matrix.
_LUMA_SHARES = {1: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601}


@_kernel
def _add(sums: np.ndarray, at: int, terms: np.ndarray, start: int, count: int) -> None:
    """Add in place. Offsets avoid the reference counts of slices; uint64 avoids index checks."""
    for i in range(u64(count)):
        sums[u64(at) + i] += terms[u64(start) + i]


@_kernel
def _box_means(plane: np.ndarray, width: int, height: int, means: np.ndarray) -> None:
    """Average a flat plane, whose rows may be padded, over a grid of equal boxes.

    Both passes add whole lines at a time, so that they vectorise.
    """
    rows, columns = means.shape
    stride, tall, wide = len(plane) // height, height // rows, width // columns
    down = range(0, tall, 1 + tall // _MAX_SAMPLES)
    across = range(0, wide, 1 + wide // _MAX_SAMPLES)
    strips, boxes = np.zeros(rows * width + wide, u16), np.zeros(rows * width, u16)
    for row in range(rows):
        top = (2 * row + 1) * height // (2 * rows) - tall // 2
        for y in down:
            _add(strips, row * width, plane, (top + y) * stride, width)
    for x in across:
        _add(boxes, 0, strips, x, rows * width)
    lefts = ((2 * np.arange(columns) + 1) * width // (2 * columns) - wide // 2).astype(np.uint32)
    share = f32(1 / (len(down) * len(across)))
    for row in range(rows):
        for x in range(columns):
            means[row, x] = share * boxes[u64(row * width) + lefts[x]]


@_kernel
def _clip_to_byte(level: f32) -> np.int32:
    return min(max(np.int32(level), np.int32(0)), np.int32(255))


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
    blue, red = np.empty(columns, f32), np.empty(columns, f32)
    flat = rgb.reshape(rows, -1)
    (gain, _, rv, r0), (_, gu, gv, g0), (_, bu, _, b0) = matrix[0], matrix[1], matrix[2]
    for row in range(rows):
        for x in range(columns // 2):
            blue[2 * x] = blue[2 * x + 1] = chroma[0, row // 2, x]
            red[2 * x] = red[2 * x + 1] = chroma[1, row // 2, x]
        for x in range(columns):
            grey = gain * luma[row, x]
            flat[row, 3 * x] = _clip_to_byte(grey + rv * red[x] + r0)
            flat[row, 3 * x + 1] = _clip_to_byte(grey + gu * blue[x] + gv * red[x] + g0)
            flat[row, 3 * x + 2] = _clip_to_byte(grey + bu * blue[x] + b0)


def _yuv_to_rgb_matrix(red: float, blue: float, full_range: bool) -> np.ndarray:
    """Return the (3, 4) affine map from YUV, given the shares of red and blue in luma."""
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    linear = np.linalg.inv(to_yuv) * (1 if full_range else 255 / np.array([219, 224, 224]))
    return np.c_[linear, 0.5 - linear @ (0 if full_range else 16, 128, 128)].astype(f32)


def _make_shrinker(example: av.VideoFrame, width: int, height: int) -> Callable[[Any], np.ndarray]:
    layout = example.format.name
    shares = None if is_hdr(example) else _LUMA_SHARES.get(example.colorspace)
    shrinks = example.width >= width and example.height >= height
    if not (shares and layout in _PLANAR and shrinks and width % 2 == height % 2 == 0):
        scale = partial(convert, VideoReformatter(), interpolation='AREA')
        return lambda frame: scale(frame, (width, height), 'rgb24').to_ndarray().copy()
    chroma = example.planes[1]
    sizes = np.array([example.width, example.height, chroma.width, chroma.height])
    matrix = _yuv_to_rgb_matrix(*shares, 'j' in layout or example.color_range == ColorRange.JPEG)

    def shrink(frame: Any) -> np.ndarray:
        rgb = np.empty((height, width, 3), np.uint8)
        y, u, v = frame.planes
        _shrink(
            np.frombuffer(y, 'B'), np.frombuffer(u, 'B'), np.frombuffer(v, 'B'), sizes, matrix, rgb
        )
        return rgb

    return shrink


def thumbnails(source: VideoSource, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """Yield `VideoReader`'s frames, averaged over areas down to `size` (width, height)."""
    geometry, previous_format = None, None
    with open_track(source, probe=True) as track:
        for frame in track.frames():
            geometry = geometry or replace(Geometry.of(frame), width=size[0], height=size[1])
            colours = frame.colorspace, frame.color_range, frame.color_trc
            frame_format = frame.width, frame.height, frame.format.name, colours
            if frame_format != previous_format:
                previous_format, shrink = frame_format, _make_shrinker(frame, *geometry.stored_size)
            yield geometry.upright(shrink(frame))
    if geometry is None:
        raise VideoError(f'{source.name}: no frame of the video can be decoded.')
