"""Detecting corrupt or missing packets without decoding them.

Such a packet loses at least one frame, which changes the numbers of all later frames.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import av
import numpy as np

from ..track import Track

_PICTURE_START = {
    'mpeg4': re.compile(rb'\0\0\x01\xb6|\A.{,19}\Z', re.DOTALL).search,  # or a placeholder
    'mjpeg': re.compile(rb'\xff\xd8.*?\xff[\xc0-\xc3\xf7].*?\xff\xda', re.DOTALL).match,
    'prores': re.compile(rb'....icpf', re.DOTALL).match,
    'vp9': re.compile(rb'[\x80-\xbf]').match,
}
# The header of the NAL unit that holds a picture's first slice, and the first bit after it.
_FIRST_SLICE = {
    'h264': re.compile(rb'[\x01\x21\x41\x61\x25\x45\x65][\x80-\xff]'),
    'hevc': re.compile(rb'[\x00-\x13\x20-\x2b][\x01-\x07][\x80-\xff]'),
}
_PREFIX_SIZE_OFFSET = {'h264': 4, 'hevc': 21}  # where extradata gives the size of NAL lengths
_TRAILING_B_FRAMES = 4


def _has_picture(prefix_size: int, first_slice: re.Pattern[bytes], packet: av.Packet) -> bool:
    """Whether length-prefixed NAL units fill the packet exactly, and one starts a picture."""
    data, position, found = memoryview(packet), 0, False
    while position < len(data):
        start = position + prefix_size
        length = int.from_bytes(data[position:start])
        if not length:
            return False
        found = found or first_slice.match(data, start) is not None
        position = start + length
    return found and position == len(data)


def packet_check(track: Track) -> Callable[[Any], object]:
    """Return a function that tells whether a packet contains the start of a picture."""
    if track.codec not in _FIRST_SLICE:
        return _PICTURE_START.get(track.codec, lambda packet: True)
    header, offset = track.decoder.extradata or b'', _PREFIX_SIZE_OFFSET[track.codec]
    if len(header) > offset and header[0] == 1:
        return partial(_has_picture, (header[offset] & 3) + 1, _FIRST_SLICE[track.codec])
    return re.compile(rb'\0\0\x01' + _FIRST_SLICE[track.codec].pattern).search


def possible_losses(track: Track, times: np.ndarray) -> list[int]:
    """Given all packets' sorted times, return the packets near which others may be missing."""
    container = track.container.format.name
    if container == 'avi' and len(track.stream.index_entries) > len(times):
        return list(range(len(times)))
    if container == 'mpegts' and len(times) > 1:
        steps = np.diff(times)
        # A recording that stops among B-frames leaves a gap before its last frame.
        return np.flatnonzero(steps[:-_TRAILING_B_FRAMES] > 1.75 * np.median(steps)).tolist()
    return []
