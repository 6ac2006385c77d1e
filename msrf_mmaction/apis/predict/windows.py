"""Running a test pipeline on each window of a long video, as if the window were a video."""

import math
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...runtime.video_model import Step, run_steps, step_type, video_results, with_our_reader
from ...video import Timing, VideoError, VideoReader
from .results import Span

_MAX_GAPS = 5


def spans(timing: Timing, length: float, stride: float) -> Iterator[Span]:
    """Yield windows of `length` seconds. The last is moved back to end with the video."""
    return (_spans_by_frame if timing.is_constant else _spans_by_time)(timing, length, stride)


def _spans_by_frame(timing: Timing, length: float, stride: float) -> Iterator[Span]:
    """At a constant frame rate, every window holds the same whole number of frames."""
    frames, fps = timing.frames, timing.fps
    size = max(round(min(length * fps, frames)), 1)
    step, last = min(max(stride * fps, 1), frames), frames - size
    number = 0
    # Round each start rather than the step, so that the windows do not drift at 29.97 fps.
    while (start := math.floor(number * step + 0.5)) < last:
        yield Span(start, start + size, (start / fps, (start + size) / fps))
        number += 1
    yield Span(last, frames, (last / fps, frames / fps))


def _spans_by_time(timing: Timing, length: float, stride: float) -> Iterator[Span]:
    """At a variable frame rate, a window holds the frames that are shown during it."""

    def span(start: float, end: float) -> Span:
        frames = timing.frames_between(start, end)
        return Span(frames.start, frames.stop, (start, end))

    shortest_frame = float(np.diff(timing.time_of(np.arange(timing.frames + 1))).min())
    length, stride = (min(max(x, shortest_frame), timing.duration) for x in (length, stride))
    last = timing.duration - length
    count, number = math.ceil(round(last / stride, 6)), 0
    while number < count:
        start = number * stride
        # Merge windows that show only the same frame, because one frame may last for hours.
        next_frame = float(timing.time_of(timing.frame_at(start) + 1))
        number = min(max(number, math.floor((next_frame - length) / stride)), count - 1)
        yield span(start, number * stride + length)
        number += 1
    yield span(last, timing.duration)


def _warn_of_gaps(video: str, timing: Timing) -> None:
    if gaps := timing.gaps():
        named = ', '.join(f'from {start:.2f} to {end:.2f} s' for start, end in gaps[:_MAX_GAPS])
        more = f', and in {len(gaps) - _MAX_GAPS:,} more gaps' if gaps[_MAX_GAPS:] else ''
        warnings.warn(
            f'{video} has no frames {named}{more}. They were lost or never recorded, so windows '
            'there see the last frame before the gap.',
            stacklevel=1,
        )


class _Thumbnails:
    """Gives each window its thumbnails from one pass over the video. Ask for windows in order."""

    def __init__(self, reader: VideoReader) -> None:
        from ...shots.footage import VideoFile  # slow, as it loads Numba

        self._reader = reader
        self._upcoming = VideoFile(reader.source.name).thumbnails()
        self._window: deque[np.ndarray] = deque()
        self._seen = 0

    def of(self, span: Span) -> np.ndarray:
        self._window = deque(self._window, span.stop - span.start)
        for thumbnail in islice(self._upcoming, span.stop - self._seen):
            self._window.append(thumbnail)
            self._seen += 1
        if self._seen < span.stop:
            self._reader.rescan()
            name = self._reader.source.name
            raise VideoError(f'{name}: the video is damaged after frame {self._seen}.')
        return np.array(self._window)


@dataclass(frozen=True)
class SlidingWindows:
    """A test pipeline, split into the steps that choose frames and the steps that load them."""

    sampling: Sequence[Step]
    loading: Sequence[Step]
    length: float
    stride: float

    @classmethod
    def of_pipeline(cls, steps: Sequence[Step], length: float, stride: float) -> 'SlidingWindows':
        kinds = [step_type(step) for step in steps]
        decoders = [index for index, kind in enumerate(kinds) if kind.endswith('Decode')]
        if not decoders or not kinds[0].endswith('Init'):
            raise InputError(
                '--window needs a test pipeline that opens a video, samples frames and decodes '
                f'them, not {", ".join(kinds)}.'
            )
        # Stock readers would index, or even copy, the whole file for each window.
        return cls(steps[1 : decoders[0]], with_our_reader(steps[decoders[0] :]), length, stride)

    def prepare(
        self, reader: VideoReader, after: float = -math.inf
    ) -> Iterator[tuple[Span, dict[str, Any], float]]:
        """Yield (span, model input, fraction done) for the windows that start after `after`."""
        timing = reader.timing
        _warn_of_gaps(reader.source.name, timing)
        by_shots = 'ShotEntropySampleFrames' in map(step_type, self.sampling)
        thumbnails = _Thumbnails(reader) if by_shots else None
        for span in spans(timing, self.length, self.stride):
            if span.seconds[0] <= after:
                continue
            try:
                prepared = self._prepare_window(reader, span, thumbnails)
            except VideoError:
                if len(reader) == timing.frames:
                    raise
            if len(reader) != timing.frames:  # the reader found damage and renumbered the frames
                yield from self.prepare(reader, after)
                return
            after = span.seconds[0]
            yield span, prepared, span.stop / timing.frames

    def _prepare_window(
        self, reader: VideoReader, span: Span, thumbnails: _Thumbnails | None
    ) -> dict[str, Any]:
        count, (start, end) = span.stop - span.start, span.seconds
        fps = reader.fps if reader.timing.is_constant else count / (end - start)
        results = video_results(reader.source.name)
        results.update(total_frames=count, avg_fps=fps)
        if thumbnails:
            results['array'] = thumbnails.of(span)
        results = run_steps(self.sampling, results)
        results.pop('array', None)
        results.update(
            frame_inds=results['frame_inds'] + span.start,
            total_frames=len(reader),
            avg_fps=reader.fps,
            video_reader=reader,
        )
        return run_steps(self.loading, results)
