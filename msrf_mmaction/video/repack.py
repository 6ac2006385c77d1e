"""Making small copies of videos with frequent keyframes, so that any frame is quick to read."""

import os
from dataclasses import replace
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..core.errors import InputError
from ..core.files import PathLike
from .colours import convert
from .pictures import Geometry
from .reader import VideoReader
from .writer import encode_copy

_X264_OPTIONS = {
    'crf': '23',
    'preset': 'veryfast',
    'threads': '1',  # several videos are repacked in parallel
    'colorspace': 'smpte170m',
    'color_range': 'tv',
}


def repacked_size(width: int, height: int, short_side: int) -> tuple[int, int]:
    """Shrink to `short_side`, never enlarge, and make both sides even, as 4:2:0 needs."""
    scale = min(1, short_side / min(width, height))
    new_width, new_height = (
        max(2, 2 * min(round(side * scale / 2), side // 2)) for side in (width, height)
    )
    return new_width, new_height


def repack_video(
    source: PathLike, target: PathLike, *, short_side: int = 256, gop: int = 8
) -> None:
    """Write an upright, smaller copy of `source` to `target`, atomically.

    The copy is H.264 in MP4, whatever its suffix, without sound. It keeps each frame's time.

    Args:
        short_side: Larger videos are shrunk to this.
        gop: The distance between keyframes.
    """
    if short_side < 2 or gop < 1:
        raise InputError(
            f'short_side must be 2 or more and gop 1 or more, not {short_side} and {gop}.'
        )
    video = VideoReader(source, remember=False)
    if os.path.exists(target) and os.path.samefile(source, target):
        raise InputError(f'{target}: the copy would overwrite the original.')
    width, height = repacked_size(*video.size, short_side)
    geometry = replace(video.geometry, width=width, height=height)
    reformatter = VideoReformatter()
    frames = video.decoded_frames()
    encode_copy(
        target,
        ((_resize(frame, geometry, reformatter), start, end) for frame, start, end in frames),
        video,
        codec='libx264',
        container_format='mp4',
        options={**_X264_OPTIONS, 'x264-params': f'keyint={gop}:scenecut=0:b-adapt=0:b-pyramid=0'},
    )


def _plane_to_array(plane: Any) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]


def _resize(
    frame: av.VideoFrame, geometry: Geometry, reformatter: VideoReformatter
) -> av.VideoFrame:
    """Resize in YUV, which loses less than RGB. Use BT.601, the default of other readers."""
    scaled = convert(
        reformatter,
        frame,
        geometry.stored_size,
        'yuv420p',
        dst_colorspace=Colorspace.ITU601,
        dst_color_range=ColorRange.MPEG,
        interpolation='BICUBIC',
    )
    planes = [geometry.upright(_plane_to_array(plane)).ravel() for plane in scaled.planes]
    return av.VideoFrame.from_ndarray(np.concatenate(planes).reshape(-1, geometry.width), 'yuv420p')
