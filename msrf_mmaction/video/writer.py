"""Writing RGB frames as a video or an animated GIF."""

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


def write_video(path: str | os.PathLike[str], frames: Iterable[np.ndarray], fps: float) -> None:
    """Encode (H, W, 3) uint8 RGB frames: GIF for .gif, VP9 for .webm, otherwise H.264."""
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise InputError(f'{path}: there are no frames to write.')
    height, width = first.shape[:2]
    codec = _CODEC_BY_SUFFIX.get(Path(path).suffix.lower(), 'libx264')
    with atomic_path(path) as partial, av.open(str(partial), 'w') as container:
        stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001))
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = height, width
        if codec == 'gif':
            stream.pix_fmt = 'rgb8'
        else:  # 4:2:0 plays everywhere, but needs even sides
            stream.pix_fmt = 'yuv444p' if height % 2 or width % 2 else 'yuv420p'
        for frame in chain([first], remaining):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format='rgb24')
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
