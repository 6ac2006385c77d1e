"""Recognising, without decoding, that a picture's packet is destroyed or missing.

Decoding loses that frame and maybe others, which changes the number of every later one.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import av
import numpy as np

from .track import Track

_PICTURE_START = {
    'mpeg4': re.compile(rb'\0\0\x01\xb6|\A.{,19}\Z', re.DOTALL).search,  # or a placeholder
    'mjpeg': re.compile(rb'\xff\xd8.*?\xff[\xc0-\xc3\xf7].*?\xff\xda', re.DOTALL).match,
    'prores': re.compile(rb'....icpf', re.DOTALL).match,
    'vp9': re.compile(rb'[\x80-\xbf]').match,
}
# The header of a unit that is a picture's first slice, and the first bit after it.
_FIRST_SLICE = {
    'h264': re.compile(rb'[\x01\x21\x41\x61\x25\x45\x65][\x80-\xff]'),
    'hevc': re.compile(rb'[\x00-\x13\x20-\x2b][\x01-\x07][\x80-\xff]'),
}
_WIDTH_OF_LENGTHS_AT = {'h264': 4, 'hevc': 21}  # in the stream's header
_B_FRAMES_AT_THE_END = 4


def _units_hold_a_picture(width: int, first_slice: re.Pattern[bytes], packet: av.Packet) -> bool:
    """The units, each after its length, must fill the packet exactly."""
    data, position, found = memoryview(packet), 0, False
    while position < len(data):
        start = position + width
        length = int.from_bytes(data[position:start])
        if not length:
            return False
        found = found or first_slice.match(data, start) is not None
        position = start + length
    return found and position == len(data)


def packet_check(track: Track) -> Callable[[Any], object]:
    """Return a test of a packet that is false if no picture starts in it."""
    if track.codec not in _FIRST_SLICE:
        return _PICTURE_START.get(track.codec, lambda packet: True)
    header, at = track.decoder.extradata or b'', _WIDTH_OF_LENGTHS_AT[track.codec]
    if len(header) > at and header[0] == 1:
        return partial(_units_hold_a_picture, (header[at] & 3) + 1, _FIRST_SLICE[track.codec])
    return re.compile(rb'\0\0\x01' + _FIRST_SLICE[track.codec].pattern).search


def possible_losses(track: Track, times: np.ndarray) -> list[int]:
    """Return the packets near which the demuxer may have passed over damage.

    Args:
        times: Of all the packets that it read, sorted.
    """
    container = track.container.format.name
    if container == 'avi' and len(track.stream.index_entries) > len(times):
        return list(range(len(times)))
    if container == 'mpegts' and len(times) > 1:
        steps = np.diff(times)
        # A recording that stops among B-frames leaves a gap before its last frame.
        return np.flatnonzero(steps[:-_B_FRAMES_AT_THE_END] > 1.75 * np.median(steps)).tolist()
    return []
