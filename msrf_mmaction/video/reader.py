"""Frame-exact reading: frame i is the i-th frame that sequential decoding shows."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import ArrayLike

from ..core.files import PathLike
from .errors import VideoError, as_video_error
from .frame_folders import FOLDER_FPS, frame_paths, read_picture
from .index import build_index, scan
from .index.cache import recent_indexes, recent_indexes_lock
from .index.seeking import Cursor, IndexMismatchError, decode_selected
from .pictures import Geometry
from .timing import Timing
from .track import VideoSource, open_track

Size = tuple[int, int]


class VideoReader:
    """Reads a video's frames as upright (H, W, 3) uint8 RGB arrays, sized like the first frame.

    It holds no open file, so it needs no closing and can be copied or pickled.

    Args:
        path: A local file or folder of frames. With `content`, only the name that errors use.
        content: The file's bytes, if they came from elsewhere.
        threads: How many threads decode. 0 lets FFmpeg choose.
        remember: Cache a local file's index in memory, for later readers in this process.
    """

    def __new__(
        cls, path: PathLike = '', content: bytes | None = None, **options: object
    ) -> 'VideoReader':
        is_folder = content is None and os.path.isdir(path)
        return super().__new__(_FrameFolderReader if is_folder else cls)

    def __init__(
        self,
        path: PathLike,
        content: bytes | None = None,
        *,
        threads: int = 1,
        remember: bool = True,
    ) -> None:
        self.source = VideoSource(os.fspath(path), content)
        self._threads = threads
        cacheable = remember and content is None
        self._cache_key = (os.path.abspath(path), self.source.stamp()) if cacheable else None
        with recent_indexes_lock:
            known = recent_indexes.get(self._cache_key)
        self._index, demuxed = (known, None) if known else build_index(self.source)
        # Do not keep a multithreaded decoder: a forked process would hang when freeing it.
        self._demuxed = demuxed if threads == 1 else None
        self._cache_index()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), '_demuxed': None}

    def __len__(self) -> int:
        return len(self._index.packets)

    @property
    def fps(self) -> float:
        """The average frame rate."""
        return self.timing.fps

    @property
    def timing(self) -> Timing:
        """The mapping between frame numbers and times."""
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
        """The displayed width of a pixel of the upright frames, divided by its height."""
        stored = self._index.pixel_aspect
        return 1 / stored if self.geometry.transposed else stored

    def read(self, indices: ArrayLike, size: Size | None = None) -> list[np.ndarray]:
        """Return a separate array for each of `indices`, which may repeat or be unsorted.

        With `size` (width, height), the frames are scaled as they are converted to RGB.
        """
        numbers = self._checked_indices(indices)
        pictures = self._decode(np.unique(numbers), size) if len(numbers) else {}
        unused = dict(pictures)
        return [unused.pop(n) if n in unused else pictures[n].copy() for n in numbers.tolist()]

    def read_at(self, seconds: ArrayLike) -> list[np.ndarray]:
        """Return the frames that are shown at these times, counted from the first frame."""
        times = np.ravel(seconds)
        outside = times[~((times >= 0) & (times <= self.duration))]
        if len(outside):
            raise VideoError(
                f'{self.source.name}: there is no frame at {outside[0]} s. The video lasts '
                f'{self.duration:.3f} s.'
            )
        timing = self.timing
        pictures = self.read(timing.frame_at(times))
        # Reading may have found damage, which changes the numbers of the frames.
        return pictures if timing is self.timing else self.read_at(times)

    def frames(self, size: Size | None = None) -> Iterator[np.ndarray]:
        """Yield every frame in order, scaled to `size` (width, height) if it is given."""
        return (picture for picture, _, _ in self.timed_frames(size))

    def timed_frames(self, size: Size | None = None) -> Iterator[tuple[np.ndarray, float, float]]:
        """Like `frames`, but yield each frame with its start and end in seconds."""
        geometry = self._geometry_at(size)
        return ((geometry.rgb(frame), start, end) for frame, start, end in self.decoded_frames())

    def decoded_frames(self) -> Iterator[tuple[av.VideoFrame, float, float]]:
        """Yield every frame as the decoder gives it, with its start and end in seconds."""
        with open_track(self.source, probe=True, threads=self._threads) as track:
            for number, frame in enumerate(track.frames()):
                index = self._index
                # For packed B-pictures, FFmpeg reports other packet numbers than the index has.
                as_indexed = number < len(self) and (
                    index.needs_unpacking or frame.pts == index.packets[number]
                )
                if not (as_indexed or index.scanned):  # a damaged frame was dropped
                    self.rescan()
                # A file that is still being recorded ends where it did when it was counted.
                if number >= len(self):
                    return
                start, end = self.timing.time_of([number, number + 1]).tolist()
                yield frame, start, end

    def keyframes_before(self, indices: ArrayLike) -> np.ndarray:
        """Return the keyframe at or before each index. Keyframes are the quickest to read."""
        entries = self._index.keyframes_before(self._checked_indices(indices))
        return self._index.keyframes.frame[entries]

    def rescan(self) -> None:
        """Rebuild the index by decoding every frame, which reveals any frames lost to damage."""
        self._index, self._demuxed = scan(self.source), None
        self._cache_index()

    def _geometry_at(self, size: Size | None) -> Geometry:
        width, height = size or self.size
        return replace(self.geometry, width=width, height=height)

    def _checked_indices(self, indices: ArrayLike) -> np.ndarray:
        numbers = np.ravel(indices)
        if len(numbers) and numbers.dtype.kind not in 'iu':
            raise TypeError(f'{self.source.name}: frame numbers are integers, not {numbers.dtype}.')
        outside = numbers[(numbers < 0) | (numbers >= len(self))]
        if len(outside):
            raise VideoError(
                f'{self.source.name}: there is no frame {outside[0]} among its {len(self)}.'
            )
        return numbers

    def _cache_index(self) -> None:
        if self._cache_key:
            with recent_indexes_lock:
                recent_indexes[self._cache_key] = self._index

    def _decode(self, wanted: np.ndarray, size: Size | None) -> dict[int, np.ndarray]:
        """Try buffered packets, seeking, reading without seeks and a rescan, in order of speed."""
        index = self._index

        def to_rgb(found: Iterable[tuple[int, av.VideoFrame]]) -> dict[int, np.ndarray]:
            return {number: self._geometry_at(size).rgb(frame) for number, frame in found}

        demuxed, self._demuxed = self._demuxed, None  # only a fresh decoder is known to be exact
        if demuxed:
            track, packets, first = demuxed
            starts = index.keyframes.packet
            with suppress(IndexMismatchError), as_video_error(self.source.name):
                found = decode_selected(track, index, wanted, lambda k: packets[starts[k] :], first)
                return to_rgb(found)
        for seek in (True, False):
            with (
                suppress(IndexMismatchError),
                open_track(self.source, probe=index.scanned, threads=self._threads) as track,
            ):
                cursor = Cursor(track, index, seek=seek)
                return to_rgb(decode_selected(track, index, wanted, cursor.packets_from))
        if not index.scanned:
            self.rescan()
            return self._decode(self._checked_indices(wanted), size)
        return self._decode_from_start(wanted.tolist(), self._geometry_at(size))

    def _decode_from_start(
        self, wanted: Iterable[int], geometry: Geometry
    ) -> dict[int, np.ndarray]:
        numbers = set(wanted)
        with open_track(self.source, probe=True) as track:  # threads conceal damage differently
            frames = enumerate(islice(track.frames(), max(numbers) + 1))
            pictures = {n: geometry.rgb(frame) for n, frame in frames if n in numbers}
        if len(pictures) < len(numbers):
            raise VideoError(f'{self.source.name}: the file changed while it was being read.')
        return pictures


class _FrameFolderReader(VideoReader):
    """What `VideoReader` gives for a folder: its numbered pictures, at `FOLDER_FPS`."""

    def __init__(self, path: PathLike, content: None = None, **options: object) -> None:
        self.source = VideoSource(os.fspath(path))
        self._paths = frame_paths(self.source.name)
        self._timing = Timing(len(self._paths), FOLDER_FPS)
        self._geometry = Geometry.of(read_picture(self._paths[0]))

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def timing(self) -> Timing:
        return self._timing

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    @property
    def pixel_aspect(self) -> Fraction:
        return Fraction(1)

    def decoded_frames(self) -> Iterator[tuple[av.VideoFrame, float, float]]:
        for number, path in enumerate(self._paths):
            yield read_picture(path), number / FOLDER_FPS, (number + 1) / FOLDER_FPS

    def keyframes_before(self, indices: ArrayLike) -> np.ndarray:
        return self._checked_indices(indices)

    def rescan(self) -> None:
        """A damaged picture is an error, so no frame is ever lost."""

    def _decode(self, wanted: np.ndarray, size: Size | None) -> dict[int, np.ndarray]:
        geometry = self._geometry_at(size)
        return {n: geometry.rgb(read_picture(self._paths[n])) for n in wanted.tolist()}


class VideoFacts(NamedTuple):
    frames: int
    seconds: float
    width: int
    height: int


def check_video(path: PathLike) -> int:
    """Return the number of frames, or raise as `probe_video` does."""
    return probe_video(path).frames


def probe_video(path: PathLike) -> VideoFacts:
    """Return the video's length and size, after decoding the first and the last frame.

    Raises:
        VideoError: The file is missing, unreadable or beyond the limits.
    """
    reader = VideoReader(path, remember=False)  # building its index decodes the first frame
    expected = len(reader)
    try:
        reader.read([expected - 1])
    except VideoError:
        if len(reader) == expected:
            raise
        raise VideoError(
            f'{path}: the video is damaged: only {len(reader)} of its {expected} frames decode.'
        ) from None
    return VideoFacts(len(reader), reader.duration, *reader.size)
