"""Decoding only the packets that the wanted frames need, and checking the index while doing so."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, islice

import av
import numpy as np

from ..track import Track, time_of
from . import FrameIndex, is_clean_start
from .mpeg4 import unpack

_MIN_SEEK_PACKETS = 24


class IndexMismatchError(Exception):
    """The decoded frames differ from what the index predicted."""


def decode_selected(
    track: Track,
    index: FrameIndex,
    wanted: np.ndarray,
    packets_from: Callable[[int], Iterable[av.Packet]],
    first: av.VideoFrame | None = None,
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield the sorted, distinct `wanted` frames with their numbers.

    Args:
        packets_from: Returns the packets that start at a given entry of `index.keyframes`.
        first: Frame 0, if the decoder has just produced it.
    """
    frame_of = dict(zip(index.packets[wanted].tolist(), wanted.tolist(), strict=True))
    if -1 in frame_of:
        raise IndexMismatchError
    keep = frame_of if _can_skip_frames(track, index) else None
    for keyframe, last_packet, expected in _plan_runs(index, wanted):
        start = int(index.keyframes.packet[keyframe])
        began_cleanly = start == 0
        packets = packets_from(keyframe)
        if index.needs_unpacking:
            packets = unpack(packets)
        numbered = zip(range(start, last_packet + 1), packets, strict=False)
        frames = _decode_run(track, numbered, keep)
        if start == 0 and first is not None:
            next(numbered)
            frames = chain([first], frames)
        else:
            track.decoder.flush_buffers()
        for frame in frames:
            if frame.pts == start and is_clean_start(frame):
                began_cleanly = True
            # Error concealment depends on earlier frames, including the skipped ones.
            if began_cleanly and frame.is_corrupt:
                raise IndexMismatchError
            if expected and frame.pts == expected[-1]:
                if not began_cleanly:
                    raise IndexMismatchError
                yield frame_of[expected.pop()], frame
        if expected or (track.rejected_a_packet and not index.scanned):
            raise IndexMismatchError


def _plan_runs(index: FrameIndex, wanted: np.ndarray) -> list[tuple[int, int, list[int]]]:
    """Group the wanted frames into runs of packets that are decoded without a seek.

    Each run is its keyframe, its last packet, and its wanted packets in reverse display order.
    """
    runs: list[tuple[int, int, list[int]]] = []
    keyframes = index.keyframes_before(wanted)
    starts = index.keyframes.packet[keyframes].tolist()
    for keyframe, start, packet in zip(
        keyframes.tolist(), starts, index.packets[wanted].tolist(), strict=True
    ):
        if runs and start <= runs[-1][1] + 1:
            first, last, packets = runs.pop()
            packets.append(packet)
            runs.append((first, max(last, packet), packets))
        else:
            runs.append((keyframe, packet, [packet]))
    return [(keyframe, last, packets[::-1]) for keyframe, last, packets in runs]


def _decode_run(
    track: Track, packets: Iterator[tuple[int, av.Packet]], keep: Container[int] | None
) -> Iterator[av.VideoFrame]:
    """Decode packets, skipping non-reference frames outside `keep`. None skips nothing."""
    decoder = track.decoder
    for number, packet in packets:
        if keep is not None:
            decoder.skip_frame = 'DEFAULT' if number in keep else 'NONREF'
        yield from track.decode(packet, number)
    yield from track.decode(None)


def _can_skip_frames(track: Track, index: FrameIndex) -> bool:
    if not index.one_to_one:
        return False
    if track.codec == 'mpeg4':
        return index.needs_unpacking
    if track.codec == 'hevc':
        # HEVC's non-reference flag is per temporal layer, so the stream must have one layer.
        header = track.decoder.extradata or b''
        return len(header) > 21 and header[0] == 1 and header[21] >> 3 & 7 == 1
    return track.codec in {'h264', 'mpeg1video', 'mpeg2video'}


class Cursor:
    """Moves forward through a track's packets and keeps count of them.

    Args:
        seek: Jump to distant keyframes, instead of passing over the packets before them.
    """

    def __init__(self, track: Track, index: FrameIndex, *, seek: bool) -> None:
        self._track = track
        self._index = index
        self._seek = seek and index.seekable
        self._packets = track.packets()
        self._position = 0

    def packets_from(self, keyframe: int) -> Iterator[av.Packet]:
        _, number, time, size = (int(column[keyframe]) for column in self._index.keyframes)
        if self._position == 0 < number:
            self._read_headers()
        if self._seek and number - self._position > _MIN_SEEK_PACKETS:
            key = self._jump(keyframe, time)
        else:
            key = next(islice(self._packets, max(number - self._position, 0), None), None)
        if key is None or key.size != size:
            raise IndexMismatchError
        self._position = number
        for packet in chain([key], self._packets):
            self._position += 1
            yield packet

    def _read_headers(self) -> None:
        """Decode the first packet, which may be the only one with the parameter sets.

        It also names the encoder, whose known bugs the decoder then works around.
        """
        track = self._track
        track.decoder.open(strict=False)
        # H.264 applies the name only if it decodes a picture. Only old x264's 4:4:4 needs it.
        with_picture = track.codec not in {'h264', 'hevc'} or self._is_h264_444()
        track.decoder.skip_frame = 'DEFAULT' if with_picture else 'ALL'
        track.decode(next(self._packets, None))
        track.decoder.skip_frame = 'DEFAULT'
        self._position = 1

    def _is_h264_444(self) -> bool:
        decoder = self._track.decoder
        stored_profile = (decoder.extradata or b'')[:2]  # if FFmpeg has not parsed the stream
        is_444 = stored_profile == b'\x01\xf4' or '4:4:4' in (decoder.profile or '')
        return self._track.codec == 'h264' and is_444

    def _jump(self, keyframe: int, time: int) -> av.Packet | None:
        """Seek to a keyframe. Some containers overshoot, so try the previous keyframe too."""
        for target in (time, int(self._index.keyframes.time[keyframe - 1])):
            try:
                self._track.container.seek(target, stream=self._track.stream)
            except av.FFmpegError:
                return None
            self._packets = self._track.packets()
            for packet in self._packets:
                reached = time_of(packet)
                if reached == time:
                    return packet
                if reached is not None and reached > time:
                    break
        return None
