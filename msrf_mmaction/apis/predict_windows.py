"""Running a test pipeline on each window of a long video, as if the window were a video."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ..errors import InputError
from ..shots.footage import VideoFile
from ..transforms import ShotEntropySampleFrames, VideoDecode
from ..video import VideoError, VideoReader
from .predict_results import Span
from .trained import Step, run_steps, video_results


def spans(frames: int, fps: float, length: float, stride: float) -> Iterator[Span]:
    """Yield windows of `length` seconds. The last is moved back to end with the video."""
    size = max(round(min(length * fps, frames)), 1)
    step, last = min(max(stride * fps, 1), frames), frames - size
    number = 0
    # Rounding each start, not the step, keeps them on the second at 29.97 fps.
    while (start := math.floor(number * step + 0.5)) < last:
        yield Span(start, start + size, fps)
        number += 1
    yield Span(last, frames, fps)


class _Thumbnails:
    """The thumbnails of windows that only move forward, from one pass over the video."""

    def __init__(self, reader: VideoReader) -> None:
        self._name = reader.source.name
        self._upcoming = VideoFile(self._name).thumbnails()
        self._held: deque[np.ndarray] = deque()
        self._seen = 0

    def of(self, span: Span) -> np.ndarray:
        self._held = deque(self._held, span.stop - span.start)
        for thumbnail in islice(self._upcoming, span.stop - self._seen):
            self._held.append(thumbnail)
            self._seen += 1
        if self._seen < span.stop:
            raise VideoError(f'{self._name}: the video is damaged after frame {self._seen}.')
        return np.array(self._held)


@dataclass(frozen=True)
class Windows:
    """A pipeline, parted where it has chosen the frames and has yet to decode them."""

    sampling: Sequence[Step]
    loading: Sequence[Step]
    length: float
    stride: float

    @classmethod
    def of_pipeline(cls, steps: Sequence[Step], length: float, stride: float) -> 'Windows':
        kinds = [type(step).__name__ for step in steps]
        decoders = [index for index, kind in enumerate(kinds) if kind.endswith('Decode')]
        if not decoders or not kinds[0].endswith('Init'):
            raise InputError(
                '--window needs a test pipeline that opens a video, samples frames and decodes '
                f'them, not {", ".join(kinds)}.'
            )
        # Stock readers would index, or even copy, the whole file for each window.
        return cls(
            steps[1 : decoders[0]], [VideoDecode(), *steps[decoders[0] + 1 :]], length, stride
        )

    def prepare(self, video: str) -> Iterator[tuple[Span, dict[str, Any], float]]:
        """Yield each window, its input, and the share of the video that is done with it."""
        reader = VideoReader(video, remember=False)
        frames = len(reader)
        by_shots = any(isinstance(step, ShotEntropySampleFrames) for step in self.sampling)
        thumbnails = _Thumbnails(reader) if by_shots else None
        for span in spans(frames, reader.fps, self.length, self.stride):
            results = video_results(video)
            results.update(total_frames=span.stop - span.start, avg_fps=reader.fps)
            if thumbnails:
                results['array'] = thumbnails.of(span)
            results = run_steps(self.sampling, results)
            results.pop('array', None)
            results.update(
                frame_inds=results['frame_inds'] + span.start,
                total_frames=frames,
                video_reader=reader,
            )
            yield span, run_steps(self.loading, results), span.stop / frames
