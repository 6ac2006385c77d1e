"""Frame-exact reading: frame i is the i-th frame that sequential decoding shows."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
import numpy as np
from numpy.typing import ArrayLike

from .errors import VideoError, as_video_error
from .index import build_index, scan
from .index_cache import key_of, recent_indexes
from .pictures import Geometry
from .seeking import Cursor, IndexMismatchError, decode_selected
from .timing import Timing
from .track import VideoSource, open_track


class VideoReader:
    """Reads a video's frames as upright (H, W, 3) uint8 RGB arrays, all of the first one's size.

    It holds no open file, so it needs no closing and can be copied or pickled.

    Args:
        path: A local file. With `content`, only the name that errors use.
        content: The file's bytes, if they came from elsewhere.
        threads: How many threads decode. 0 lets FFmpeg choose.
        remember: Share a local file's index with this process's other readers of it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        content: bytes | None = None,
        *,
        threads: int = 1,
        remember: bool = True,
    ) -> None:
        self._source = VideoSource(os.fspath(path), content)
        self._threads = threads
        with as_video_error(self._source.name):
            self._key = key_of(self._source) if remember and content is None else None
        known = recent_indexes.get(self._key) if self._key else None
        self._index, demuxed = (known, None) if known else build_index(self._source)
        # No decoder with threads outlives a call: a forked process would hang on freeing it.
        self._demuxed = demuxed if threads == 1 else None
        self._remember()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), '_demuxed': None}

    def __len__(self) -> int:
        return len(self._index.packets)

    @property
    def source(self) -> VideoSource:
        return self._source

    @property
    def fps(self) -> float:
        """The average frame rate."""
        return self.timing.fps

    @property
    def timing(self) -> Timing:
        """When each frame is shown, and which frame is shown at a time."""
        return self._index.timing

    @property
    def duration(self) -> float:
        """The seconds from the start of the first frame to the end of the last."""
        return self.timing.duration

    @property
    def geometry(self) -> Geometry:
        return self._index.geometry

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright frames, in stored pixels."""
        return self.geometry.width, self.geometry.height

    @property
    def pixel_aspect(self) -> Fraction:
        """How wide a player shows a pixel of the upright frames, relative to its height."""
        stored = self._index.pixel_aspect
        return 1 / stored if self.geometry.transposed else stored

    def read(self, indices: ArrayLike) -> list[np.ndarray]:
        """Return the frames at `indices`, which may repeat or be unsorted. None shares memory."""
        numbers = self._checked(indices)
        pictures = self._pictures(np.unique(numbers)) if len(numbers) else {}
        unused = dict(pictures)
        return [unused.pop(n) if n in unused else pictures[n].copy() for n in numbers.tolist()]

    def read_at(self, seconds: ArrayLike) -> list[np.ndarray]:
        """Return the frames that are shown at these times, counted from the first frame."""
        times = np.ravel(seconds)
        outside = times[~((times >= 0) & (times <= self.duration))]
        if len(outside):
            raise VideoError(
                f'{self._source.name}: there is no frame at {outside[0]} s. The video lasts '
                f'{self.duration:.3f} s.'
            )
        timing = self.timing
        pictures = self.read(timing.frame_at(times))
        # Reading may have found damage, which changes the numbers of the frames.
        return pictures if timing is self.timing else self.read_at(times)

    def frames(self, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        """Yield every frame in order, scaled to `size` (width, height) if it is given."""
        return (picture for picture, _, _ in self.timed_frames(size))

    def timed_frames(
        self, size: tuple[int, int] | None = None
    ) -> Iterator[tuple[np.ndarray, float, float]]:
        """Like `frames`, but yield each frame with its start and end in seconds."""
        geometry = self.geometry
        if size is not None:
            geometry = replace(geometry, width=size[0], height=size[1])
        return ((geometry.rgb(frame), start, end) for frame, start, end in self.decoded_frames())

    def decoded_frames(self) -> Iterator[tuple[av.VideoFrame, float, float]]:
        """Yield every frame as the decoder gives it, with its start and end in seconds."""
        with open_track(self._source, probe=True, threads=self._threads) as track:
            for number, frame in enumerate(track.frames()):
                index = self._index
                # FFmpeg's own unpacking credits frames to other packets than ours does.
                as_indexed = number < len(self) and (
                    index.needs_unpacking or frame.pts == index.packets[number]
                )
                if not (as_indexed or index.scanned):  # damage has cost a frame
                    self.rescan()
                # A file that is still being recorded ends where it did when it was counted.
                if number >= len(self):
                    return
                start, end = self.timing.time_of([number, number + 1]).tolist()
                yield frame, start, end

    def keyframes_before(self, indices: ArrayLike) -> np.ndarray:
        """Return, for each index, the last frame up to it that is quick to read."""
        return self._index.keyframes.frame[self._index.keyframes_before(self._checked(indices))]

    def rescan(self) -> None:
        """Count and time the frames by decoding them all, which finds every frame that is lost."""
        self._index, self._demuxed = scan(self._source), None
        self._remember()

    def _checked(self, indices: ArrayLike) -> np.ndarray:
        numbers = np.ravel(indices)
        if len(numbers) and numbers.dtype.kind not in 'iu':
            raise TypeError(
                f'{self._source.name}: frame numbers are integers, not {numbers.dtype}.'
            )
        outside = numbers[(numbers < 0) | (numbers >= len(self))]
        if len(outside):
            raise VideoError(
                f'{self._source.name}: there is no frame {outside[0]} among its {len(self)}.'
            )
        return numbers

    def _remember(self) -> None:
        if self._key:
            recent_indexes.put(self._key, self._index)

    def _pictures(self, wanted: np.ndarray) -> dict[int, np.ndarray]:
        """Try the quickest way first. Each way notices when it does not suit the file."""
        index = self._index

        def in_rgb(found: Iterable[tuple[int, av.VideoFrame]]) -> dict[int, np.ndarray]:
            return {number: index.geometry.rgb(frame) for number, frame in found}

        demuxed, self._demuxed = self._demuxed, None  # only a fresh decoder is known to be exact
        if demuxed:
            track, packets, first = demuxed
            starts = index.keyframes.packet
            with suppress(IndexMismatchError), as_video_error(self._source.name):
                found = decode_selected(track, index, wanted, lambda k: packets[starts[k] :], first)
                return in_rgb(found)
        for seek in (True, False):
            with (
                suppress(IndexMismatchError),
                open_track(self._source, probe=index.scanned, threads=self._threads) as track,
            ):
                cursor = Cursor(track, index, seek=seek)
                return in_rgb(decode_selected(track, index, wanted, cursor.packets_from))
        if not index.scanned:
            self.rescan()
            return self._pictures(self._checked(wanted))
        return self._pictures_by_counting(wanted.tolist())

    def _pictures_by_counting(self, wanted: Iterable[int]) -> dict[int, np.ndarray]:
        numbers = set(wanted)
        with open_track(self._source, probe=True) as track:  # threads conceal damage differently
            frames = enumerate(islice(track.frames(), max(numbers) + 1))
            pictures = {n: self._index.geometry.rgb(frame) for n, frame in frames if n in numbers}
        if len(pictures) < len(numbers):
            raise VideoError(f'{self._source.name}: the file changed while it was being read.')
        return pictures


def check_video(path: str | os.PathLike[str]) -> int:
    """Return the number of frames, after decoding the first and the last.

    Raises:
        VideoError: The file is missing, unreadable or beyond the limits.
    """
    reader = VideoReader(path, remember=False)  # building its index decodes the first frame
    promised = len(reader)
    try:
        reader.read([promised - 1])
    except VideoError:
        if len(reader) == promised:
            raise
        raise VideoError(
            f'{path}: the video is damaged: only {len(reader)} of its {promised} frames decode.'
        ) from None
    return len(reader)
