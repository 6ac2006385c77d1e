"""Building the index from frames to packets: without decoding if that is safe, else by a scan."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from math import inf
from typing import NamedTuple

import av
import numpy as np

from ..errors import MAX_SCANNED_PIXELS, VideoError, check_limits
from ..pictures import Geometry
from ..timing import Timing
from ..track import Track, VideoSource, open_track, packet_of, time_of
from . import mpeg4
from .packet_checks import packet_check, possible_losses

# Codecs with self-contained headers, whose frames can be counted without decoding.
_PREDICTABLE = {'h264', 'hevc', 'mpeg4', 'vp9', 'av1', 'mjpeg', 'prores'}
_MAY_SPLIT_FIELDS = {'h264', 'hevc', 'mjpeg'}  # into a packet each, when interlaced
# Others, such as GIF and APNG, call frames keyframes although they are drawn over earlier ones.
_TRUE_KEYFRAMES = {
    *_PREDICTABLE,
    *('mpeg1video', 'mpeg2video', 'h263', 'flv1', 'vp6f', 'vp8', 'theora'),
    *('msmpeg4v2', 'msmpeg4v3', 'wmv1', 'wmv2', 'wmv3', 'vc1'),
    *('dvvideo', 'dnxhd', 'ffv1', 'huffyuv', 'rawvideo', 'utvideo'),
}
# Containers that store presentation times. For the others FFmpeg makes them up.
_TIMED_CONTAINERS = {'mov', 'matroska', 'mpegts', 'flv'}
_MAX_REORDERING = 32  # a frame that moves further shows that the clock jumped
_H264_PACKETS_TO_TRY = 8
_MAX_EMPTY_AFTER_CUT = 3  # packets
# Only decoding reveals lost frames in these codecs, so short videos are read from the start.
_SILENT_LOSS_CODECS = {'vp9', 'av1'}
_SHORT_VIDEO_FRAMES = 600
_MAX_BUFFERED_BYTES = 16 << 20
_PACKET_OVERHEAD_BYTES = 512
_NO_TIME = -(2**63)


class Keyframes(NamedTuple):
    """Where decoding can start, as parallel arrays. The first entry is the start of the file."""

    frame: np.ndarray
    packet: np.ndarray
    time: np.ndarray
    size: np.ndarray


@dataclass(frozen=True, slots=True)
class FrameIndex:
    """Everything needed to seek to any frame of a video.

    Attributes:
        packets: For each frame, in display order, the number of its packet, or -1 if the frame
            must be reached by counting from the start.
        pixel_aspect: A stored pixel's width over its height, before the frame is turned upright.
        scanned: The whole video was decoded to build this.
        seekable: Every packet has a unique timestamp, so it can be recognised after a seek.
        one_to_one: No frame is split over several packets.
        needs_unpacking: This is MPEG-4 with B-pictures, laid out as `mpeg4.unpack` expects.
    """

    packets: np.ndarray
    keyframes: Keyframes
    geometry: Geometry
    pixel_aspect: Fraction
    timing: Timing
    scanned: bool
    seekable: bool
    one_to_one: bool
    needs_unpacking: bool

    def keyframes_before(self, frames: np.ndarray) -> np.ndarray:
        """Return the entry of `keyframes` from which to decode each of `frames`."""
        return np.searchsorted(self.keyframes.frame, frames, side='right') - 1


class Demuxed(NamedTuple):
    """All the packets of a short video and its decoder, kept from indexing. The file is closed.

    Attributes:
        first: Frame 0, if the decoder can continue from it without a reset.
    """

    track: Track
    packets: list[av.Packet]
    first: av.VideoFrame | None


class _PacketTable:
    """The time, size and flags of every packet, collected without decoding.

    Args:
        parse_up_to: Record the MPEG-4 picture types of packets up to this many bytes.
    """

    def __init__(self, track: Track, packets: Iterable[av.Packet], parse_up_to: float = 0) -> None:
        times, sizes, keys, hidden = array('q'), array('q'), array('q'), array('q')
        self.durations = array('q')
        self.buffered: list[av.Packet] = []  # the first packets, as many as fit the buffer
        self.irregular = False  # a packet is flagged as corrupt, or the headers change midway
        self.damaged: list[int] = []  # the numbers of packets that may have lost a frame
        self.picture_types: dict[int, str] = {}
        room, has_picture = _MAX_BUFFERED_BYTES, packet_check(track)
        for number, packet in enumerate(packets):
            time, size = time_of(packet), packet.size
            times.append(_NO_TIME if time is None else time)
            sizes.append(size)
            self.durations.append(packet.duration or 0)
            if size <= parse_up_to:
                self.picture_types[number] = mpeg4.picture_types(bytes(packet))
            if packet.is_keyframe:
                keys.append(number)
                self.irregular |= number > 0 and packet.has_sidedata('new_extradata')
            if packet.is_discard:  # outside the edit list
                hidden.append(number)
            if packet.is_corrupt:
                self.irregular = True
            if not has_picture(packet):
                self.damaged.append(number)
            room -= size + _PACKET_OVERHEAD_BYTES
            if room > 0 or number < _H264_PACKETS_TO_TRY:
                self.buffered.append(packet)
            else:
                check_limits(track.name, frames=number + 1)
        check_limits(track.name, frames=len(times))
        self.times, self.sizes, self.keys, self.hidden = map(np.array, (times, sizes, keys, hidden))
        self.by_time = np.argsort(self.times, kind='stable')
        ordered = self.times[self.by_time]
        # Whether every packet has a time, and no two are equal.
        self.timed = len(times) > 0 and ordered[0] != _NO_TIME and bool(np.diff(ordered).all())
        if self.timed:
            self.damaged += possible_losses(track, ordered)

    def timing(self, track: Track, packets: np.ndarray) -> Timing:
        """Return the frames' times, given each frame's packet number, or -1 if it is unknown."""
        tick = float(track.stream.time_base or 0)
        times = np.where(self.times == _NO_TIME, np.nan, self.times)
        if np.isnan(times[1:]).all():  # a raw stream, whose headers say how long a frame lasts
            times = np.cumsum(self.durations) - self.durations
        stamps = np.where(packets < 0, np.nan, times[packets] * tick)
        if (times[1:] > times[:-1]).all():  # as in AVI: the times are in order of decoding
            stamps.sort()
        # In Xvid that was cut at a keyframe, such as HMDB51, a few empty packets follow that
        # keyframe. They are left from before the cut, and must not count as a pause.
        resumes_at = min(packets[1:_MAX_REORDERING], default=0)
        was_cut = packets[0] == 0 and 1 < resumes_at <= 1 + _MAX_EMPTY_AFTER_CUT
        if track.codec == 'mpeg4' and was_cut:
            stamps[0] = max(stamps[0], times[resumes_at - 1] * tick)
        # MP4 stores the time until the next packet, which is a frame's duration only for the last.
        last_duration = self.durations[-1] * tick if packets[-1] == len(times) - 1 else 0
        return Timing.of_timestamps(stamps, last_duration, track.fps)

    def keyframes(self, packets: np.ndarray, starts: np.ndarray) -> Keyframes:
        """Make the keyframe table for the frames `starts`, given each frame's packet number."""
        starts = starts[starts > 0]
        numbers = np.concatenate([[0], packets[starts]])
        return Keyframes(
            np.concatenate([[0], starts]), numbers, self.times[numbers], self.sizes[numbers]
        )


def build_index(source: VideoSource) -> tuple[FrameIndex, Demuxed | None]:
    """Return the index and, if possible, the buffered packets, which the first read reuses."""
    with open_track(source, probe=False) as track:
        predicted = _index_without_decoding(track) if track.codec in _PREDICTABLE else None
    return predicted or (scan(source), None)


def _index_without_decoding(track: Track) -> tuple[FrameIndex, Demuxed | None] | None:
    """Build the index from the packets. Return None on any sign that decoding would differ."""
    rest = track.packets()
    head = list(islice(rest, 1))
    first = [frame for packet in head for frame in track.decode(_without_discard_flag(packet))]
    resumable = bool(first) and track.codec != 'h264'  # _timed_order may reset its decoder
    if not resumable:
        first += track.drain()
    if len(first) != 1 or not is_clean_start(first[0]):
        return None
    if first[0].interlaced_frame and track.codec in _MAY_SPLIT_FIELDS:
        return None
    if track.codec == 'mpeg4':  # without B-pictures, only placeholders need a look
        parse_up_to = inf if track.decoder.reorder_depth else mpeg4.PLACEHOLDER_BYTES
        table = _PacketTable(track, chain(head, rest), parse_up_to)
        order = _mpeg4_order(track, table)
    else:
        table = _PacketTable(track, chain(head, rest))
        order = _timed_order(track, table)
    # Frames that precede the first keyframe may or may not be shown.
    if table.irregular or table.damaged or order is None or not len(order) or order[0] != 0:
        return None

    shown = np.ones(len(table.times), bool)
    shown[table.hidden] = False
    packets = order[shown[order]].astype(np.int32)
    if not len(packets):
        return None
    key = np.zeros_like(shown)
    key[table.keys] = track.codec not in _SILENT_LOSS_CODECS or len(packets) > _SHORT_VIDEO_FRAMES
    index = FrameIndex(
        packets,
        table.keyframes(packets, np.flatnonzero(key[packets])),
        Geometry.of(first[0]),
        track.pixel_aspect,
        table.timing(track, packets),
        scanned=False,
        seekable=table.timed,
        one_to_one=True,
        needs_unpacking=track.codec == 'mpeg4' and track.decoder.reorder_depth > 0,
    )
    demuxed = Demuxed(track, table.buffered, first[0] if resumable and shown[0] else None)
    return index, demuxed if len(table.buffered) == len(shown) else None


def _without_discard_flag(packet: av.Packet) -> av.Packet:
    """Copy a packet without the flag with which an edit list hides its frame."""
    return packet_of(bytes(packet))


def _timed_order(track: Track, table: _PacketTable) -> np.ndarray | None:
    """Return the packet numbers in display order, or None if the timestamps cannot be trusted."""
    moved = np.abs(table.by_time - np.arange(len(table.by_time))).max()
    stores_times = track.container.format.name.split(',')[0] in _TIMED_CONTAINERS
    if not table.timed or moved > (_MAX_REORDERING if stores_times else 0):
        return None
    if moved:
        return table.by_time
    if track.codec == 'h264' and not track.decoder.reorder_depth:
        # H.264 need not declare that it reorders frames; the decoder finds out by decoding.
        for packet in table.buffered[:_H264_PACKETS_TO_TRY]:
            track.decode(_without_discard_flag(packet))
        track.drain()
    return None if track.decoder.reorder_depth else table.by_time


def _mpeg4_order(track: Track, table: _PacketTable) -> np.ndarray | None:
    """Return the packet numbers in display order, or None if only decoding can tell."""
    numbers = range(len(table.sizes))
    if not table.picture_types:
        return np.array(numbers)
    # A real P-picture spends at least a bit on each block of 16x16 pixels.
    fewest_bytes = track.decoder.width * track.decoder.height // 256 // 8
    if fewest_bytes <= mpeg4.PLACEHOLDER_BYTES and table.sizes.min() <= mpeg4.PLACEHOLDER_BYTES:
        return None
    types = [table.picture_types.get(number, 'P') for number in numbers]
    headers = (track.decoder.extradata or b'') + bytes(table.buffered[0])
    if any(len(pictures) > 1 for pictures in types) and not mpeg4.declares_packing(headers):
        return None
    order = mpeg4.display_order(types, table.sizes.tolist())
    return None if order is None else np.array(order)


def is_clean_start(frame: av.VideoFrame) -> bool:
    """Whether this is a true keyframe. Containers also flag gradual refreshes as keyframes."""
    return frame.key_frame and frame.pict_type == av.video.frame.PictureType.I


def scan(source: VideoSource) -> FrameIndex:
    """Build the index by decoding the whole video and recording each frame's packet."""
    with open_track(source, probe=True) as track:
        table = _PacketTable(track, track.packets())
    with open_track(source, probe=True) as track:
        frames = track.frames()
        first = next(frames, None)
        if first is None:
            check_limits(source.name, width=track.decoder.width, height=track.decoder.height)
            raise VideoError(f'{source.name}: no frame of the video can be decoded.')
        pixel_aspect = track.pixel_aspect
        origins, starts, pixels = array('i'), array('q'), 0
        # Damage before the first frame does no harm: a recording may start anywhere.
        first_damaged = min((n for n in table.damaged if n >= (first.pts or 0)), default=inf)
        track.rejected_a_packet = False
        for number, frame in enumerate(chain([first], frames)):
            area = frame.width * frame.height
            pixels += area
            if pixels + area * (len(table.times) - number - 1) > MAX_SCANNED_PIXELS:
                raise VideoError(
                    f'{source.name}: this {track.codec} video must be decoded whole to count its '
                    f'frames, and it is too long for that (over {MAX_SCANNED_PIXELS:,} pixels in '
                    'all). Convert it to progressive H.264 in MP4.'
                )
            origins.append(-1 if frame.pts is None else frame.pts)
            if frame.is_corrupt or track.rejected_a_packet:
                first_damaged = min(first_damaged, origins[-1])
            if is_clean_start(frame):
                starts.append(number)
        packets = np.array(origins)
        timing = table.timing(track, np.where(packets < len(table.times), packets, -1))
        traceable = 0 <= packets.min() <= packets.max() < len(table.times)
        traceable = traceable and len(np.unique(packets)) == len(packets)
        if not traceable:  # no frame will be found by its packet, so reading will count instead
            packets[:] = -1
        restartable = track.codec in _TRUE_KEYFRAMES and not first.format.has_palette
        may_be_packed = track.codec == 'mpeg4' and track.decoder.reorder_depth
        can_seek = traceable and restartable and not (may_be_packed or table.irregular)
        return FrameIndex(
            np.where(packets < first_damaged, packets, -1),
            table.keyframes(packets, np.array(starts if can_seek else [], int)),
            Geometry.of(first),
            pixel_aspect,
            timing,
            scanned=True,
            seekable=table.timed,
            one_to_one=len(packets) == len(table.times),
            needs_unpacking=False,
        )
