"""The display order of MPEG-4 Part 2 (Xvid, DivX), from the types of its pictures.

AVI has no timestamps and wants a packet for every frame. Encoders therefore pack a B-picture
into the packet before it, and leave a tiny placeholder. They also write a placeholder, which
shows nothing, for a frame that they dropped. UCF101 and HMDB51 have both.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import av

from ..track import packet_of

PLACEHOLDER_BYTES = 19  # the largest packet that FFmpeg treats as a placeholder
_PICTURE_START = b'\0\0\1\xb6'


def picture_types(packet: bytes) -> str:
    """Return a letter for each picture in the packet: I, P, B or S."""
    return ''.join('IPBS'[rest[0] >> 6] for rest in packet.split(_PICTURE_START)[1:] if rest)


def declares_packing(headers: bytes) -> bool:
    """Whether the headers declare packed B-pictures. If they do not, FFmpeg ignores those."""
    return re.search(rb'DivX\d+(b|Build)\d+p', headers) is not None


def unpack(packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
    """Move each packed B-picture into a packet of its own, in place of the next placeholder.

    The decoder does this itself, but loses step when a picture is skipped or lacks a reference.
    """
    waiting = None
    for packet in packets:
        if waiting is not None:
            yield waiting
            waiting = packet if packet.size > PLACEHOLDER_BYTES else None
            continue
        data = bytes(packet)
        second = data.find(_PICTURE_START, data.find(_PICTURE_START) + 1)
        if second > 0:
            packet, waiting = packet_of(data[:second]), packet_of(data[second:])
        yield packet


def display_order(types: Sequence[str], sizes: Sequence[int]) -> list[int] | None:
    """Return the packet number of each frame in display order, or None for an unusual stream.

    The frames must be large enough that every real P-picture is larger than a placeholder.
    """
    order: list[int] = []
    references: list[int] = []
    waiting = False  # a packed B-picture is decoded in place of the next packet
    for number, (pictures, size) in enumerate(zip(types, sizes, strict=True)):
        tiny = size <= PLACEHOLDER_BYTES
        empty = tiny and pictures in ('', 'P')
        if waiting or (pictures == 'B' and not tiny):
            if len(references) < 2 or not (empty or pictures == 'B'):
                return None
            order.append(number)
            waiting = waiting and not empty
        elif empty:
            if number == len(types) - 1:  # there, FFmpeg repeats the last frame
                return None
        elif not tiny and pictures[:1] in ('I', 'P', 'S') and pictures[1:] in ('', 'B'):
            order += references[-1:]  # a reference is shown when the next one arrives
            references.append(number)
            waiting = len(pictures) == 2
        else:
            return None
    return order + references[-1:]
