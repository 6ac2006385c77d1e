"""The one detector for files and streams: it takes frames in order, and reports events."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .tracker import EventSettings, EventTracker, Span

_NEIGHBOUR_SECONDS = 0.8 / 15  # gives the neighbours that `SnippetSampleFrames` takes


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
    """How many snippets lie between the starts of two windows."""

    def embed(self, snippet: Sequence[Frame]) -> Any:
        """Take a key frame between its two neighbours, and return what `score` needs of them."""

    def score(self, embeddings: Sequence[Any]) -> np.ndarray:
        """Return each class's probability for a window. All are low if nothing known happens."""


def snippets_in(frames: Iterable[Frame], stride: float) -> Iterator[tuple[float, list[Frame]]]:
    """Yield the middle of every `stride` seconds, with the frame shown then and its neighbours."""
    recent: deque[Frame] = deque()
    number = None

    def due(*, is_last: bool) -> Iterator[tuple[float, list[Frame]]]:
        nonlocal number
        if number is None:
            number = int(recent[0].start / stride)
        while (time := (number + 0.5) * stride) < recent[-1].end:
            key = next((frame for frame in reversed(recent) if frame.start <= time), recent[0])
            after = next((f for f in recent if f.start >= key.start + _NEIGHBOUR_SECONDS), None)
            if after is None and not is_last:
                return
            earlier = (f for f in reversed(recent) if f.start <= key.start - _NEIGHBOUR_SECONDS)
            yield time, [next(earlier, recent[0]), key, after or recent[-1]]
            number += 1

    for frame in frames:
        recent.append(frame)
        yield from due(is_last=False)
        # The next key frame is no older than this, and needs one earlier neighbour.
        oldest_key = min(frame.start, recent[-2].start if len(recent) > 1 else 0)
        while len(recent) > 1 and recent[1].start <= oldest_key - 3 * _NEIGHBOUR_SECONDS:
            recent.popleft()
    if recent:
        yield from due(is_last=True)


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
        """
        scorer, start, end = self._scorer, None, 0.0
        times: deque[float] = deque(maxlen=scorer.window)
        window: deque[Any] = deque(maxlen=scorer.window)

        def noting_ends() -> Iterator[Frame]:
            nonlocal start, end
            for frame in frames:
                start, end = frame.start if start is None else start, frame.end
                yield frame

        scores = None
        for count, (time, snippet) in enumerate(snippets_in(noting_ends(), scorer.stride), 1):
            times.append(time)
            window.append(scorer.embed(snippet))
            if count >= scorer.window and (count - scorer.window) % scorer.hop == 0:
                scores, stop = scorer.score(window), (times[0] + time + self._step) / 2
                yield start or 0, stop, scores
                start = stop
        if window and start is not None and start < end:  # also a video shorter than a window
            yield start, end, scorer.score(window) if scores is None else scores

    def events(self, frames: Iterable[Frame]) -> Iterator[Span]:
        """Yield each event when it has begun, with `end` None, and again when it has ended."""
        tracker = EventTracker(self._settings, self._step)
        for stretch in self.scores(frames):
            yield from tracker.push(*stretch)
        yield from tracker.finish()
