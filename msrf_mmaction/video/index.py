"""Which packet holds which frame: read off the packets where that is safe, else decoded."""

from array import array
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import av
import numpy as np

from .errors import MAX_SCANNED_PIXELS, VideoError, check_limits
from .pictures import Geometry
from .track import Source, Track, open_track

# Codecs that describe themselves and show one frame for each packet.
_ONE_FRAME_A_PACKET = {'h264', 'hevc', 'mpeg4', 'vp9', 'av1', 'mjpeg', 'prores'}
# Containers that store presentation times. For the others FFmpeg makes them up.
_TIMED_CONTAINERS = {'mov', 'matroska', 'mpegts', 'flv'}
_LONGEST_REORDERING = 32  # a frame that moves further shows that the clock jumped
_MPEG4_PLACEHOLDER_BYTES = 19  # a packet this small may say "no frame here"
_H264_PACKETS_TO_TRY = 8
_NO_TIME = -(2**63)


class Keyframes(NamedTuple):
    """Where decoding can start, as parallel arrays. The first entry is the start of the file."""

    frame: np.ndarray
    packet: np.ndarray
    time: np.ndarray
    size: np.ndarray


@dataclass(frozen=True, slots=True)
class FrameIndex:
    """What is needed to reach any frame of a video.

    Attributes:
        packets: For each frame, in display order, the number of its packet.
        scanned: The whole video was decoded to build this.
        seekable: Timestamps tell the packets apart, so a packet is recognised after a seek.
        one_to_one: No packet holds just a part of a frame.
    """

    packets: np.ndarray
    keyframes: Keyframes
    geometry: Geometry
    fps: float
    scanned: bool
    seekable: bool
    one_to_one: bool

    def keyframes_before(self, frames: np.ndarray) -> np.ndarray:
        """Return the entry of `keyframes` from which to decode each of `frames`."""
        return np.searchsorted(self.keyframes.frame, frames, side='right') - 1


class _PacketTable:
    """One pass over the packets, without decoding."""

    def __init__(self, track: Track) -> None:
        times, sizes, keys, hidden = array('q'), array('q'), array('q'), array('q')
        self.head: list[av.Packet] = []
        self.irregular = False
        for number, packet in enumerate(track.packets()):
            time = packet.pts
            times.append(_NO_TIME if time is None else time)
            sizes.append(packet.size)
            if packet.is_keyframe:
                keys.append(number)
                self.irregular |= number > 0 and packet.has_sidedata('new_extradata')
            if packet.is_discard:  # outside the edit list
                hidden.append(number)
            if packet.is_corrupt:
                self.irregular = True
            if number < _H264_PACKETS_TO_TRY:
                self.head.append(packet)
            elif not number & 1023:
                check_limits(track.name, frames=number)
        check_limits(track.name, frames=len(times))
        self.times, self.sizes, self.keys, self.hidden = map(np.array, (times, sizes, keys, hidden))
        self.by_time = np.argsort(self.times, kind='stable')
        ordered = self.times[self.by_time]
        self.timed = len(times) > 0 and ordered[0] != _NO_TIME and bool(np.diff(ordered).all())

    def keyframes(self, packets: np.ndarray, starts: np.ndarray) -> Keyframes:
        """Describe the frames `starts`, given each frame's packet."""
        starts = starts[starts > 0]
        numbers = np.concatenate([[0], packets[starts]])
        return Keyframes(
            np.concatenate([[0], starts]), numbers, self.times[numbers], self.sizes[numbers]
        )


def build_index(source: Source) -> FrameIndex:
    with open_track(source, probe=False) as track:
        index = _predict(track) if track.codec in _ONE_FRAME_A_PACKET else None
    return index or scan(source)


def _predict(track: Track) -> FrameIndex | None:
    """Order the packets by time. Return None on any sign that decoding would show otherwise."""
    table = _PacketTable(track)
    if table.irregular or not table.timed:
        return None
    # Frames that precede the first keyframe, in either order, may or may not be shown.
    if not table.head[0].is_keyframe or table.by_time[0] != 0:
        return None
    if track.codec == 'mpeg4' and table.sizes.min() <= _MPEG4_PLACEHOLDER_BYTES:
        return None
    reordering = np.abs(table.by_time - np.arange(len(table.by_time))).max()
    timed_container = track.container.format.name.split(',')[0] in _TIMED_CONTAINERS
    if reordering > (_LONGEST_REORDERING if timed_container else 0):
        return None

    # H.264 need not declare that it reorders frames; the decoder finds out as it goes.
    tried = table.head if track.codec == 'h264' and not reordering else table.head[:1]
    frames = [frame for packet in tried for frame in track.decode(_unhidden(packet))]
    frames += track.decode(None)
    if len(frames) != len(tried) or (track.decoder.reorder_depth and not reordering):
        return None
    if frames[0].interlaced_frame and track.codec != 'prores':  # a packet may hold one field
        return None

    shown = np.ones(len(table.times), bool)
    shown[table.hidden] = False
    packets = table.by_time[shown[table.by_time]].astype(np.int32)
    if not len(packets):
        return None
    key = np.zeros_like(shown)
    key[table.keys] = True
    return FrameIndex(
        packets,
        table.keyframes(packets, np.flatnonzero(key[packets])),
        Geometry.of(frames[0]),
        track.fps,
        scanned=False,
        seekable=True,
        one_to_one=True,
    )


def _unhidden(packet: av.Packet) -> av.Packet:
    """The decoder drops the frames that an edit list hides. A copy lacks that mark."""
    return av.Packet(bytes(packet)) if packet.is_discard else packet


def is_clean_start(frame: av.VideoFrame) -> bool:
    """Containers also flag frames after which the picture only recovers gradually."""
    return frame.key_frame and frame.pict_type == av.video.frame.PictureType.I


def scan(source: Source) -> FrameIndex:
    """Decode the whole video and note where each frame came from."""
    with open_track(source, probe=True) as track:
        table = _PacketTable(track)
    with open_track(source, probe=True) as track:
        frames = track.frames()
        first = next(frames, None)
        if first is None:
            check_limits(source.name, width=track.decoder.width, height=track.decoder.height)
            raise VideoError(f'{source.name}: no frame of the video can be decoded.')
        origins, starts, pixels = array('i'), array('q'), 0
        for number, frame in enumerate(chain([first], frames)):
            area = frame.width * frame.height
            pixels += area
            if pixels + area * (len(table.times) - number - 1) > MAX_SCANNED_PIXELS:
                raise VideoError(
                    f'{source.name}: this {track.codec} video must be decoded whole to count its '
                    f'frames, and exceeds the limit of {MAX_SCANNED_PIXELS:,} pixels for that. '
                    'Convert it to progressive H.264 in MP4.'
                )
            origins.append(-1 if frame.pts is None else frame.pts)
            if is_clean_start(frame):
                starts.append(number)
        packets = np.array(origins)
        traceable = 0 <= packets.min() <= packets.max() < len(table.times)
        traceable = traceable and len(np.unique(packets)) == len(packets)
        if not traceable:  # no frame will be found by its packet, so reading will count instead
            packets[:] = -1
        usable = np.array(starts if traceable and not table.irregular else [], np.int64)
        return FrameIndex(
            packets,
            table.keyframes(packets, usable),
            Geometry.of(first),
            track.fps,
            scanned=True,
            seekable=table.timed,
            one_to_one=len(packets) == len(table.times),
        )
