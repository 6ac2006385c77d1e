"""Writing frames as a video or an animated GIF."""

import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np

from ..atomic import atomic_path
from ..errors import InputError

_CODEC_BY_SUFFIX = {'.gif': 'gif', '.webm': 'libvpx-vp9'}
# With AVX-512, x264 otherwise encodes narrow frames differently on every run.
REPEATABLE_X264 = 'cpu-independent=1'


def write_video(path: str | os.PathLike[str], frames: Iterable[np.ndarray], fps: float) -> None:
    """Encode (H, W, 3) uint8 RGB frames: GIF for .gif, VP9 for .webm, otherwise H.264."""
    codec = _CODEC_BY_SUFFIX.get(Path(path).suffix.lower(), 'libx264')
    pictures = (av.VideoFrame.from_ndarray(np.ascontiguousarray(f), 'rgb24') for f in frames)
    encode_video(path, pictures, fps, codec=codec, pixel_format='rgb8' if codec == 'gif' else None)


def encode_video(
    path: str | os.PathLike[str],
    frames: Iterable[av.VideoFrame],
    fps: float,
    *,
    codec: str,
    pixel_format: str | None = None,
    container_format: str | None = None,
    options: dict[str, str] | None = None,
) -> None:
    """Encode untimed frames at a constant rate, atomically. The suffix picks the container."""
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise InputError(f'{path}: there are no frames to write.')
    options = dict(options or {})
    if codec == 'libx264':
        options['x264-params'] = f'{REPEATABLE_X264}:{options.get("x264-params", "")}'
    rate = max(Fraction(fps).limit_denominator(1001), Fraction(1, 1001))
    with (
        atomic_path(path) as partial,
        # FFmpeg would take a relative path with a colon for a URL.
        av.open(str(partial.absolute()), 'w', format=container_format) as container,
    ):
        stream = container.add_stream(codec, rate=rate, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = first.height, first.width
        # 4:2:0 plays everywhere, but needs even sides.
        odd = first.height % 2 or first.width % 2
        stream.pix_fmt = pixel_format or ('yuv444p' if odd else 'yuv420p')
        for frame in chain([first], remaining):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
