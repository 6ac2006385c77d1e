"""Reading a live input: keeping up with it, and reconnecting to it."""

import errno
import math
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

import av

from .errors import VideoError
from .live_inputs import LiveInput
from .sequential import LazyFrame, decode_in_order
from .track import Track, time_of

_POLL_SECONDS = 0.02
_MAX_LAG = 1.5  # seconds of video that may wait before frames are dropped
_SHORTEST_RUN = 0.5  # seconds of video that are passed on between two drops
_REAL_TIME_SHARE = 0.9  # a source is live if a second of its video takes this long to arrive
_MAX_PACKETS, _MAX_BYTES = 1000, 128 << 20
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 5


class _Arrival(NamedTuple):
    packet: av.Packet
    video_seconds: float
    """How much video the connection had delivered with this packet."""
    waited_seconds: float
    """How long the reader had waited for the source, in total."""


def _came_in_real_time(first: _Arrival, last: _Arrival) -> bool:
    video = last.video_seconds - first.video_seconds
    return last.waited_seconds - first.waited_seconds >= _REAL_TIME_SHARE * video


def _explained(error: Exception, source: LiveInput) -> str:
    """Describe an error without its own text, which may hold the address."""
    if isinstance(error, VideoError):
        return str(error)
    cause = getattr(error, 'strerror', None) or type(error).__name__
    if isinstance(error, av.error.ExitError):
        cause = f'the {source.kind} source does not answer'
    elif isinstance(error, ValueError) and source.kind in ('http', 'pipe'):
        cause = 'it is not a video stream. Playlists, such as .m3u8, are never opened'
    return f'{source.name}: cannot read the video: {cause}.'


class _Connection:
    """Receives packets in a thread, which shows how fast they come while the model is busy."""

    def __init__(self, source: LiveInput, stop: threading.Event) -> None:
        self._source, self._stop = source, stop
        self._backlog: deque[_Arrival] = deque()
        self._bytes_received = self._bytes_taken = 0  # each is written by one thread only
        self._is_closed = False
        self._track: Track | None = None
        self._tick = 0.0
        self._first: _Arrival | None = None
        self._last: _Arrival | None = None
        self.first_packet = b''
        self.is_file = False
        """The source stated its size."""
        self.error: str | None = None
        self._thread = threading.Thread(target=self._receive, name='msrf-live', daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._thread.join(1)  # a read from a silent source cannot be interrupted

    @property
    def was_faster_than_real_time(self) -> bool:
        return bool(self._first and self._last and not _came_in_real_time(self._first, self._last))

    def _is_full(self) -> bool:
        size = self._bytes_received - self._bytes_taken
        return len(self._backlog) >= _MAX_PACKETS or size >= _MAX_BYTES

    def _receive(self) -> None:
        try:
            with ExitStack() as stack:
                container = self._source.open(stack)
                self.is_file = self._source.kind == 'http' and bool(container.size)
                self._track = Track(self._source.name, container, threads=1)
                for arrival in self._arrivals(self._track):
                    if self._first is None:
                        self._first, self.first_packet = arrival, bytes(arrival.packet)
                    self._last = arrival
                    self._bytes_received += arrival.packet.size
                    self._backlog.append(arrival)
                    while self._is_full() and not self._is_closed:
                        time.sleep(_POLL_SECONDS)
                    if self._is_closed:
                        return
        except Exception as error:  # a thread's traceback would show the address
            # FFmpeg reports the end of an HTTP body of no stated length as an I/O error.
            may_end = self._source.kind == 'http' and self._first and not self.is_file
            if not (may_end and getattr(error, 'errno', None) == errno.EIO):
                self.error = _explained(error, self._source)

    def _arrivals(self, track: Track) -> Iterator[_Arrival]:
        # Motion JPEG over HTTP has no timestamps, so its frames are timed by their arrival.
        is_untimed = track.container.format.name == 'mpjpeg' and not self.is_file
        self._tick = 0.001 if is_untimed else float(track.stream.time_base or 0)
        video = waited = 0.0
        previous, asked = None, time.monotonic()
        for packet in track.packets():
            now = time.monotonic()
            if is_untimed:
                packet.pts = packet.dts = round(now / self._tick)
                packet.duration = 0
            stamp = time_of(packet) if packet.dts is None else packet.dts
            step = math.inf if stamp is None or previous is None else stamp - previous
            video += step * self._tick if abs(step * self._tick) < _MAX_LAG else 1 / track.fps
            waited, previous = waited + now - asked, stamp
            yield _Arrival(packet, video, waited)
            asked = time.monotonic()

    def wait_for_packet(self) -> bool:
        """Return False once the connection has ended and all its packets are taken."""
        while not (self._backlog or self._stop.is_set()) and self._thread.is_alive():
            time.sleep(_POLL_SECONDS)
        return bool(self._backlog) and not self._stop.is_set()

    def _take(self) -> av.Packet:
        packet = self._backlog.popleft().packet
        self._bytes_taken += packet.size
        return packet

    def _packets(self) -> Iterator[av.Packet]:
        while self.wait_for_packet():
            yield self._take()

    def _is_behind(self) -> bool:
        """Whether live video is piling up. A recording that arrives faster can simply wait."""
        if self.is_file or not self._backlog:
            return False
        first, last = self._backlog[0], self._backlog[-1]
        is_long = last.video_seconds - first.video_seconds > _MAX_LAG or self._is_full()
        return is_long and (self._source.kind == 'camera' or _came_in_real_time(first, last))

    def _skip_to_newest_keyframe(self) -> None:
        waiting = self._backlog.copy()
        for _ in range(max((n for n, a in enumerate(waiting) if a.packet.is_keyframe), default=0)):
            self._take()

    def frames(self, first_start: float) -> Iterator[LazyFrame]:
        assert self._track
        unwanted, last_drop = 0, -math.inf
        try:
            for frame in decode_in_order(self._track, self._packets(), self._tick, first_start):
                if unwanted:  # it was decoded only because later frames depend on it
                    unwanted, last_drop = unwanted - 1, frame[0]
                    continue
                yield frame
                if frame[0] - last_drop > _SHORTEST_RUN and self._is_behind():
                    self._skip_to_newest_keyframe()
                    unwanted = len(self._backlog) + self._track.decoder.reorder_depth
                    warnings.warn(
                        f'{self._source.name} comes faster than the model can follow, so some '
                        'frames are dropped.',
                        stacklevel=1,
                    )
        except av.FFmpegError as error:
            self.error = _explained(error, self._source)


def live_frames(
    source: LiveInput, stop: threading.Event, reconnect: float = math.inf
) -> Iterator[Iterator[LazyFrame]]:
    """Yield the frames of each connection. Times count from the first frame, through breaks.

    Args:
        stop: Setting it ends the frames as if the source had ended.
        reconnect: For how many seconds to try to reach a source that was lost.

    Raises:
        VideoError: The source could not be opened at first, or was lost for good.
    """
    end, lost_at, delay = 0.0, None, _FIRST_RETRY_SECONDS
    recording = None  # the first packet of a connection that may have delivered a whole file

    def noting_end(frames: Iterator[LazyFrame]) -> Iterator[LazyFrame]:
        nonlocal end
        for frame in frames:
            end = frame[1]
            yield frame

    while not stop.is_set():
        with closing(_Connection(source, stop)) as connection:
            has_video = connection.wait_for_packet()
            if recording and connection.first_packet in (recording, b''):
                return  # the server starts the same file again, or has no more
            if has_video:
                pause = 0 if lost_at is None else time.monotonic() - lost_at
                yield noting_end(connection.frames(end + pause))
        if stop.is_set():
            return
        problem = connection.error or f'{source.name}: no frame of the video can be decoded.'
        if not end:
            raise VideoError(problem)
        if has_video:
            if source.kind == 'pipe' or connection.is_file:
                if connection.error:
                    raise VideoError(problem)
                return
            lost_at, delay = time.monotonic(), _FIRST_RETRY_SECONDS
            may_be_file = source.kind == 'http' and not connection.error
            is_recording = may_be_file and connection.was_faster_than_real_time
            recording = connection.first_packet if is_recording else None
            if not reconnect and not connection.error:
                return
            if reconnect and not recording:
                warnings.warn(f'{source.name} was lost at {end:.1f} s. Reconnecting.', stacklevel=1)
        if lost_at is None or time.monotonic() - lost_at >= reconnect:
            raise VideoError(problem)
        retry_at, delay = time.monotonic() + delay, min(2 * delay, _LAST_RETRY_SECONDS)
        while time.monotonic() < retry_at and not stop.is_set():
            time.sleep(_POLL_SECONDS)  # `stop.wait` could deadlock with a signal handler
