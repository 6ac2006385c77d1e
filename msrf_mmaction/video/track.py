"""Opening a file's video stream safely, and demuxing and decoding it."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from ..core.files import file_stamp
from .errors import MAX_PIXELS, VideoError, as_video_error, check_limits

_FALLBACK_FPS = 25  # FFmpeg's own, for streams without timing
# PyAV 18, the last for Python 3.11, must be told to accept titles that are not UTF-8.
ANY_METADATA: dict[str, Any] = {'metadata_errors': 'ignore'} if av.__version__[:3] == '18.' else {}
# These containers' headers describe the stream fully, so FFmpeg need not read ahead.
_DEMUXER_BY_SIGNATURE = {b'RIFFAVI ': 'avi', b'ftyp': 'mov'}
_TAKE_PACKETS_AS_STORED = {'probesize': '32', 'fflags': '+noparse+nofillin-genpts'}


@dataclass(frozen=True)
class VideoSource:
    """A local file called `name`, or a file's bytes in `content`, with `name` used in errors."""

    name: str
    content: bytes | None = None

    def stamp(self) -> tuple[int, ...]:
        """Return the local file's `file_stamp`, or raise `VideoError` if it is no regular file."""
        if '\0' in self.name:
            raise VideoError(f'{self.name!r}: a file name cannot hold a null character.')
        with as_video_error(self.name):
            if not stat.S_ISREG(os.stat(self.name).st_mode):  # a pipe could block for ever
                raise VideoError(f'{self.name}: this is a folder, pipe or device, not a file.')
            return file_stamp(self.name)

    def open(self) -> BinaryIO:
        """Open the file with its name blanked: FFmpeg would read a URL or a format into a name."""
        if not (self.stamp()[0] if self.content is None else self.content):
            raise VideoError(f'{self.name}: the file is empty.')
        if self.content is not None:
            return io.BytesIO(self.content)
        file = io.FileIO(self.name)
        file.name = ''
        return file


class Track:
    """An open video stream with its decoder."""

    def __init__(self, name: str, container: InputContainer, threads: int) -> None:
        videos = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not videos:
            raise VideoError(f'{name}: the file has no video stream.')
        self.name = name
        self.container = container
        self.stream = max(videos, key=lambda s: Disposition.default in s.disposition)
        self.decoder = self.stream.codec_context
        if self.decoder is None:
            raise VideoError(f'{name}: FFmpeg has no decoder for this video.')
        check_limits(
            name,
            width=self.decoder.width,
            height=self.decoder.height,
            frames=len(self.stream.index_entries),
        )
        for stream in container.streams:
            if stream is not self.stream:
                stream.discard = Discard.all
        self.codec = self.decoder.codec.canonical_name
        self.fps = float(self.stream.average_rate or self.stream.guessed_rate or _FALLBACK_FPS)
        self.rejected_a_packet = False
        self.decoder.thread_count = threads
        self.decoder.options = {'max_pixels': str(MAX_PIXELS)}

    @property
    def pixel_aspect(self) -> Fraction:
        """A stored pixel's width over its height. The decoder knows it after the first frame."""
        ratio = self.stream.sample_aspect_ratio or self.decoder.sample_aspect_ratio
        return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(1)

    def packets(self) -> Iterator[av.Packet]:
        """Yield the remaining packets. A truncated file ends at its last complete packet."""
        incomplete = None
        # PyAV ends on an IndexError if a stream appeared in the middle of the file.
        with suppress(av.InvalidDataError, IndexError):
            for packet in self.container.demux(self.stream):
                if not packet.size:  # an empty packet would tell the decoder to stop
                    continue
                if incomplete is not None:
                    yield incomplete
                    incomplete = None
                if packet.is_corrupt:
                    incomplete = packet
                else:
                    yield packet

    def decode(self, packet: av.Packet | None, number: int = 0) -> list[av.VideoFrame]:
        """Feed a packet, or None to drain. A frame's `pts` is the `number` of its packet."""
        if packet is not None:
            packet.pts = number
        try:
            return self.decoder.decode(packet)
        except (av.InvalidDataError, av.error.PermissionError):  # older decoders return -1
            self.rejected_a_packet = True
            return []  # skip it, as players do: recordings often start between keyframes

    def drain(self) -> list[av.VideoFrame]:
        """Return the decoder's buffered frames, and reset it to start at a keyframe."""
        frames = self.decode(None)
        self.decoder.flush_buffers()
        return frames

    def frames(self) -> Iterator[av.VideoFrame]:
        """Decode every frame in order. This order defines the frame numbers."""
        for number, packet in enumerate(self.packets()):
            check_limits(self.name, frames=number + 1)
            yield from self.decode(packet, number)
        yield from self.decode(None)


def time_of(packet: av.Packet) -> int | None:
    """Return the presentation time or, where the container has none, the decoding time."""
    time = packet.pts
    return packet.dts if time is None else time


def packet_of(data: bytes) -> av.Packet:
    """Unlike `av.Packet(data)`, this adds the zeros that decoders read past the end."""
    packet = av.Packet(len(data))
    packet.update(data)
    return packet


def _signature(file: BinaryIO) -> bytes:
    start = file.read(12)
    file.seek(0)
    return start[:4] + start[8:] if start.startswith(b'RIFF') else start[4:8]


@contextmanager
def open_track(source: VideoSource, *, probe: bool, threads: int = 1) -> Iterator[Track]:
    """Open the video stream. FFmpeg and OS errors inside the block become a `VideoError`.

    Args:
        probe: Let FFmpeg decode the start of every stream to learn its parameters. That takes
            longer than a short read, and codecs with self-contained headers do not need it.
    """
    # No protocol has this name, so playlists and scripts cannot reach other files or hosts.
    options = {'protocol_whitelist': 'none', 'max_pixels': str(MAX_PIXELS)}
    with as_video_error(source.name), ExitStack() as stack:
        file = stack.enter_context(source.open())
        demuxer = None
        if not probe:
            options['codec_whitelist'] = 'none'
            demuxer = _DEMUXER_BY_SIGNATURE.get(_signature(file))
            if demuxer:
                options |= _TAKE_PACKETS_AS_STORED
        container = av.open(file, 'r', demuxer, options=options, **ANY_METADATA)
        yield Track(source.name, stack.enter_context(container), threads)
