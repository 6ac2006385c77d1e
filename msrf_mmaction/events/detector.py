"""The one detector for files and streams: it takes frames in order, and reports events."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np

from .stillness import StillnessCheck
from .tracker import EventSettings, EventTracker, Span

_NEIGHBOUR_SECONDS = 1 / 15  # as in `SnippetSampleFrames`
_ROUNDING = 1e-3  # seconds: some containers store whole milliseconds
_LONGEST_PAUSE = 5  # seconds: no event goes on through a longer wait for the next frame


class Frame(NamedTuple):
    start: float
    end: float
    pixels: Callable[[tuple[int, int] | None], np.ndarray]
    """Converts it to upright RGB of a width and height, or of its own size. Few frames need it."""


class Scorer(Protocol):
    """A model as the detector uses it. Each snippet is embedded once, however windows overlap."""

    stride: float
    """The seconds from one snippet to the next."""
    window: int
    """How many snippets are scored together."""
    hop: int
    """How many snippets lie between the starts of two windows. Fewer than `window`."""

    def embed(self, snippet: Sequence[Frame]) -> Any:
        """Take a key frame between its two neighbours, and return what `score` needs of them."""

    def score(self, embeddings: Sequence[Any]) -> np.ndarray:
        """Return each class's probability for a window. All are low if nothing known happens."""


def _snippet_at(time: float, recent: Sequence[Frame], *, is_last: bool) -> list[Frame] | None:
    """Return the frame shown at `time` and its neighbours, or None if one is still to come."""
    key = next((f for f in reversed(recent) if f.start <= time + _ROUNDING), recent[0])

    def is_far_enough(frame: Frame) -> bool:  # the first such frame is nearest to the wanted time
        distance = abs(frame.start - key.start)
        return distance > 0 and distance + (frame.end - frame.start) / 2 > _NEIGHBOUR_SECONDS

    before = next((f for f in reversed(recent) if f.start < key.start and is_far_enough(f)), None)
    after = next((f for f in recent if f.start > key.start and is_far_enough(f)), None)
    return [before or recent[0], key, after or recent[-1]] if after or is_last else None


def snippets_in(frames: Iterable[Frame], stride: float) -> Iterator[tuple[float, list[Frame]]]:
    """Yield the middle of every `stride` seconds, with the frame shown then and its neighbours.

    Times for which frames are missing are skipped, so dropping frames saves the model's work.
    """
    recent: deque[Frame] = deque()
    number = 0

    def due(*, is_last: bool) -> Iterator[tuple[float, list[Frame]]]:
        nonlocal number
        while (time := (number + 0.5) * stride) + _ROUNDING < recent[-1].end:
            if not (snippet := _snippet_at(time, recent, is_last=is_last)):
                return
            yield time, snippet
            number += 1

    for frame in frames:
        if recent and frame.start > recent[-1].end + _ROUNDING:
            yield from due(is_last=True)
            recent.clear()
        if not recent:
            number = max(number, int(frame.start / stride))
        recent.append(frame)
        yield from due(is_last=False)
        # Keep the next key frame, which may still wait for its later neighbour, and an earlier one.
        while len(recent) > 3 and recent[2].start <= frame.start - 3 * _NEIGHBOUR_SECONDS:
            recent.popleft()
    if recent:
        yield from due(is_last=True)


def _unbroken_runs(frames: Iterable[Frame]) -> Iterator[Iterator[Frame]]:
    """Split the frames at long pauses, and skip those: a timestamp may jump by hours."""
    run, previous_start = 0, 0.0

    def run_of(frame: Frame) -> int:
        nonlocal run, previous_start
        run += frame.start - previous_start > _LONGEST_PAUSE
        previous_start = frame.start
        return run

    clipped = (f._replace(end=min(f.end, f.start + _LONGEST_PAUSE)) for f in frames)
    return (part for _, part in groupby(clipped, run_of))


class Detector:
    def __init__(self, scorer: Scorer, settings: EventSettings) -> None:
        self._scorer, self._settings = scorer, settings
        self._step = scorer.hop * scorer.stride
        tracker_delay = EventTracker(settings, self._step).delay
        self.delay = (scorer.window - scorer.hop - 1) * scorer.stride / 2 + tracker_delay
        """About how many seconds of video after an event's start it is first reported."""

    def scores(self, frames: Iterable[Frame]) -> Iterator[tuple[float, float, np.ndarray]]:
        """Yield the start, end and scores of stretches that cover the video without overlap.

        A window's scores stand for its middle. Those of the first and the last reach the ends.
        A blank or frozen window scores zero.
        """
        scorer, start, end = self._scorer, None, 0.0
        times: deque[float] = deque(maxlen=scorer.window)
        window: deque[Any] = deque(maxlen=scorer.window)
        stillness = StillnessCheck(scorer.window * scorer.stride)
        scores, is_scored = None, False

        def noting_ends() -> Iterator[Frame]:
            nonlocal start, end
            for frame in frames:
                start, end = frame.start if start is None else start, frame.end
                yield frame

        def score_window() -> np.ndarray:
            if not stillness.is_still():
                return scorer.score(window)
            # Only a first call tells how many classes there are.
            return np.zeros_like(scorer.score(window) if scores is None else scores)

        for count, (time, snippet) in enumerate(snippets_in(noting_ends(), scorer.stride), 1):
            times.append(time)
            window.append(scorer.embed(snippet))
            stillness.add(time, snippet[1].pixels)
            if is_scored := count >= scorer.window and (count - scorer.window) % scorer.hop == 0:
                scores, stop = score_window(), (times[0] + time + self._step) / 2
                yield start or 0, stop, scores
                start = stop
        if window and start is not None and start < end:  # also a video shorter than a window
            yield start, end, scores if is_scored and scores is not None else score_window()

    def events(self, frames: Iterable[Frame]) -> Iterator[Span]:
        """Yield each event when it has begun, with `end` None, and again when it has ended."""
        tracker = EventTracker(self._settings, self._step)
        for run in _unbroken_runs(frames):
            for stretch in self.scores(run):
                yield from tracker.push(*stretch)
            yield from tracker.finish()
