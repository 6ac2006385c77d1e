"""Reading frames once, in order and without an index, so that any length takes the same memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import av
import numpy as np

from .errors import VideoError
from .pictures import Geometry
from .reader import Size, VideoReader
from .track import Track, VideoSource, open_track, time_of

LazyFrame = tuple[float, float, Callable[[Size | None], np.ndarray]]
"""A frame's start and end in seconds, and a function that converts it to upright RGB of a size."""

_CLOCK_RESET = 16  # frames: reordering never steps back further than this
_SHORTEST_FRAME = 1e-4  # seconds


class _Clock:
    """Turns timestamps, which may be missing, out of order or reset, into increasing times."""

    def __init__(self, start: float) -> None:
        self._expected, self._previous = start, -np.inf
        self._offset = 0.0
        self._highest: float | None = None

    def start_of(self, stamp: float | None, duration: float) -> float:
        start = self._expected
        if stamp is not None:
            if self._highest is None or stamp < self._highest - _CLOCK_RESET * duration:
                self._offset, self._highest = start - stamp, stamp
            elif stamp > self._highest:
                start = max(stamp + self._offset, self._previous + _SHORTEST_FRAME)
                self._highest = stamp
        self._previous, self._expected = start, start + duration
        return start


def _converted(geometry: Geometry, frame: av.VideoFrame, size: Size | None) -> np.ndarray:
    return (replace(geometry, width=size[0], height=size[1]) if size else geometry).rgb(frame)


def decode_in_order(
    track: Track, packets: Iterable[av.Packet], tick: float, first_start: float = 0
) -> Iterator[LazyFrame]:
    """Yield the packets' frames, each lasting until the next. A timestamp counts `tick` seconds."""
    clock, geometry, end = _Clock(first_start), None, first_start
    held = None
    for packet in chain(packets, [None]):
        stamp: Any = None if packet is None else time_of(packet)
        for frame in track.decode(packet, stamp):
            duration = (frame.duration or 0) * tick
            duration = duration if duration > 0.002 else 1 / track.fps  # FFmpeg may guess 1000 fps
            start = clock.start_of(None if frame.pts is None else frame.pts * tick, duration)
            if held:
                yield held[0], start, held[1]
            geometry = geometry or Geometry.of(frame)
            held, end = (start, partial(_converted, geometry, frame)), start + duration
    if held:
        yield held[0], end, held[1]


def file_frames(path: str) -> Iterator[LazyFrame]:
    """Yield the frames of a video file, or of a folder of frames."""
    if os.path.isdir(path):
        reader = VideoReader(path)
        for frame, start, end in reader.decoded_frames():
            yield start, end, partial(_converted, reader.geometry, frame)
        return
    with open_track(VideoSource(path), probe=True) as track:
        frames = decode_in_order(track, track.packets(), float(track.stream.time_base or 0))
        if not (first := next(frames, None)):
            raise VideoError(f'{path}: no frame of the video can be decoded.')
        yield first
        yield from frames


def _resized(picture: np.ndarray, size: Size | None) -> np.ndarray:
    """Scale as a decoded frame is scaled, so that a model sees the same as in a file."""
    frame = av.VideoFrame.from_ndarray(picture, 'rgb24')
    return _converted(Geometry(frame.width, frame.height, False, 1, 1), frame, size)


def array_frames(arrays: Iterable[Any], fps: float, name: str) -> Iterator[LazyFrame]:
    """Yield (H, W, 3) uint8 RGB arrays as frames at `fps`. All are sized like the first."""
    size = None
    for number, array in enumerate(arrays):
        picture = np.array(array, order='C')  # a copy, because a camera's driver may reuse it
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise VideoError(
                f'{name}: frame {number} must be a (height, width, 3) array of uint8 RGB, not '
                f'{picture.shape} of {picture.dtype}.'
            )
        size = size or (picture.shape[1], picture.shape[0])
        if picture.shape[1::-1] != size:
            picture = _resized(picture, size)
        yield number / fps, (number + 1) / fps, partial(_resized, picture)
