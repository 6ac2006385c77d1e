"""Finding and decoding the pictures of a folder of frames."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable

import av
import cv2
import numpy as np

from .errors import VideoError, as_video_error, check_limits
from .track import VideoSource

FOLDER_FPS = 30.0  # pictures do not say how fast they were taken
PICTURES = ('.bmp', '.heic', '.jpeg', '.jpg', '.pgm', '.png', '.ppm', '.tif', '.tiff', '.webp')
_NUMBER = re.compile(r'(\d+)')
_OPTICAL_FLOW = re.compile(r'flow([-_][xyuv])?[-_]?|[xy]_')


def _natural_order(name: str) -> list[int | str]:
    """Sort numbers by value, so that 2.jpg comes before 10.jpg."""
    return [int(part) if at % 2 else part for at, part in enumerate(_NUMBER.split(name.lower()))]


def frame_names(names: Iterable[str]) -> list[str]:
    """Return the frames among a folder's file names, in order.

    They are the longest series of numbered pictures with one prefix and suffix, so that a cover
    picture or extracted optical flow does not become part of the clip.
    """
    series = defaultdict(list)
    for name in names:
        prefix, *numbered = _NUMBER.split(name.lower(), maxsplit=1)
        is_picture = name.lower().endswith(PICTURES) and not name.startswith('.')
        if is_picture and numbered and not _OPTICAL_FLOW.fullmatch(prefix):
            series[prefix, name.lower().rpartition('.')[2]].append(name)
    longest = max(sorted(series), key=lambda kind: len(series[kind]), default=('', ''))
    return sorted(series[longest], key=_natural_order)


def frame_paths(folder: str) -> list[str]:
    with as_video_error(folder):
        names = frame_names(os.listdir(folder))
    if not names:
        raise VideoError(f'{folder}: this is a folder without numbered pictures, not a video.')
    check_limits(folder, frames=len(names))
    return [os.path.join(folder, name) for name in names]


def read_picture(path: str) -> av.VideoFrame:
    with as_video_error(path), VideoSource(path).open() as file:
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise VideoError(f'{path}: the picture cannot be decoded.')
    check_limits(path, width=pixels.shape[1], height=pixels.shape[0])
    return av.VideoFrame.from_ndarray(pixels.astype(np.uint8, copy=False), 'bgr24')
