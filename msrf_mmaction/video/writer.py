"""Writing frames as a video or an animated GIF."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from ..core.atomic import atomic_path
from ..core.errors import InputError
from ..core.files import PathLike
from .reader import VideoReader

_CODEC_BY_SUFFIX = {'.gif': 'gif', '.webm': 'libvpx-vp9'}
# With AVX-512, x264 otherwise encodes narrow frames differently on every run.
REPEATABLE_X264 = 'cpu-independent=1'
_VARIABLE_RATE_TICK = Fraction(1, 1000)  # the finest that Matroska and WebM store


def write_video(path: PathLike, frames: Iterable[np.ndarray], fps: float) -> None:
    """Encode (H, W, 3) uint8 RGB frames: GIF for .gif, VP9 for .webm, otherwise H.264."""
    encode_video(path, map(_rgb_frame, frames), fps, **_encoder_for(path))


def write_copy(
    path: PathLike, frames: Iterable[tuple[np.ndarray, float, float]], original: VideoReader
) -> None:
    """Like `write_video`, for (frame, start, end) tuples made from the video `original`."""
    timed = ((_rgb_frame(picture), start, end) for picture, start, end in frames)
    encode_copy(path, timed, original, **_encoder_for(path))


def _rgb_frame(picture: np.ndarray) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), 'rgb24')


def _encoder_for(path: PathLike) -> dict[str, Any]:
    codec = _CODEC_BY_SUFFIX.get(Path(path).suffix.lower(), 'libx264')
    return {'codec': codec, 'pixel_format': 'rgb8' if codec == 'gif' else None}


def _as_fraction(fps: float) -> Fraction:
    return max(Fraction(fps).limit_denominator(1001), Fraction(1, 1001))


def encode_copy(
    path: PathLike,
    frames: Iterable[tuple[av.VideoFrame, float, float]],
    original: VideoReader,
    **encoder: Any,  # passed to encode_video
) -> None:
    """Encode (frame, start, end) tuples, in seconds, with the pixel aspect of `original`."""
    fps = _as_fraction(original.fps)
    is_constant_rate = original.timing.is_constant and math.isclose(fps, original.fps, rel_tol=1e-5)
    tick = 1 / fps if is_constant_rate else _VARIABLE_RATE_TICK

    def stamped() -> Iterator[av.VideoFrame]:
        earliest = 0
        for frame, start, end in frames:
            pts = max(round(start / tick), earliest)
            frame.pts, frame.time_base = pts, tick
            frame.duration = max(round(end / tick) - pts, 1)
            earliest = pts + 1
            yield frame

    encode_video(path, stamped(), original.fps, pixel_aspect=original.pixel_aspect, **encoder)


def encode_video(
    path: PathLike,
    frames: Iterable[av.VideoFrame],
    fps: float,
    *,
    codec: str,
    pixel_format: str | None = None,
    container_format: str | None = None,
    options: dict[str, str] | None = None,
    pixel_aspect: Fraction = Fraction(1),
) -> None:
    """Write a video atomically. Frames without timestamps are spaced evenly at `fps`."""
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise InputError(f'{path}: there are no frames to write.')
    options = dict(options or {})
    if codec == 'libx264':
        options['x264-params'] = f'{REPEATABLE_X264}:{options.get("x264-params", "")}'
    with (
        atomic_path(path) as partial,
        # FFmpeg would take a relative path with a colon for a URL.
        av.open(str(partial.absolute()), 'w', format=container_format) as container,
    ):
        stream = container.add_stream(codec, rate=_as_fraction(fps), options=options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = first.height, first.width
        if first.time_base == _VARIABLE_RATE_TICK:
            stream.codec_context.time_base = first.time_base
            stream.codec_context.max_b_frames = 0  # with them, MP4 states a wrong duration
        if pixel_aspect != 1:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        # 4:2:0 plays everywhere, but needs even sides.
        odd = first.height % 2 or first.width % 2
        stream.pix_fmt = pixel_format or ('yuv444p' if odd else 'yuv420p')
        durations = {}
        for frame in chain([first], remaining, [None]):
            if frame and frame.duration:
                durations[frame.pts] = frame.duration
            for packet in stream.encode(frame):
                # Encoders drop the durations, and the last one says where the video ends.
                packet.duration = durations.pop(packet.pts, packet.duration or 0)
                container.mux(packet)
