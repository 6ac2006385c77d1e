"""Turning each class's scores over time into events, one time step after another."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_CONTINUE_SHARE = 0.4  # an event goes on while its score is above this share of the threshold
_ROUNDING = 1e-6


@dataclass(frozen=True)
class EventSettings:
    """How scores become events. Times are in seconds."""

    threshold: float = 0.5
    """An event must reach this score."""
    smoothing: float = 0.9
    """Scores are averaged over this long."""
    min_duration: float = 0.9
    max_gap: float = 0.6
    """Events of one class are joined across a pause of up to this long."""


class Span(NamedTuple):
    label: int
    start: float
    end: float | None
    """None in the first report of an event, which is made while it goes on."""
    score: float
    """The mean of its scores so far."""


@dataclass
class _Candidate:
    start: float
    end: float
    total: float = 0
    steps: int = 0
    peak: float = 0
    is_reported: bool = False


class EventTracker:
    """Reports each event twice: once it is certain to count, and when it has ended.

    Args:
        step: The seconds from one row of scores to the next.
    """

    def __init__(self, settings: EventSettings, step: float) -> None:
        self._settings = settings
        self._reach = int(settings.smoothing / step / 2 + _ROUNDING)  # steps to each side
        self._recent: deque[tuple[float, float, np.ndarray]] = deque()
        self._unsmoothed = 0  # how many of the newest steps wait for their later neighbours
        self._candidates: dict[int, _Candidate] = {}
        self.delay = self._reach * step + max(settings.min_duration, step)
        """The seconds of scores that it needs after an event's start, to report it."""

    def push(self, start: float, end: float, scores: np.ndarray) -> list[Span]:
        """Take the classes' scores for the next stretch of time."""
        self._recent.append((start, end, scores))
        self._unsmoothed += 1
        return self._advance() if self._unsmoothed > self._reach else []

    def finish(self) -> list[Span]:
        """End every event. The tracker can then take scores again, as after a break in a stream."""
        spans = [span for _ in range(self._unsmoothed) for span in self._advance()]
        self._recent.clear()
        return spans + [span for label in sorted(self._candidates) for span in self._close(label)]

    def _advance(self) -> list[Span]:
        while len(self._recent) > self._unsmoothed + self._reach:
            self._recent.popleft()
        start, end, _ = self._recent[-self._unsmoothed]
        self._unsmoothed -= 1
        scores = sum(row for _, _, row in self._recent) / np.float32(len(self._recent))
        settings, spans = self._settings, []
        active = np.flatnonzero(scores >= _CONTINUE_SHARE * settings.threshold).tolist()
        for label in active:
            found = self._candidates.setdefault(label, _Candidate(start, end))
            score = float(scores[label])  # type: ignore[index]
            found.end, found.peak = end, max(found.peak, score)
            found.total, found.steps = found.total + score, found.steps + 1
            is_long = end - found.start >= settings.min_duration - _ROUNDING
            if not found.is_reported and is_long and found.peak >= settings.threshold:
                found.is_reported = True
                spans.append(Span(label, found.start, None, found.total / found.steps))
        for label, found in list(self._candidates.items()):
            # A pause must not join two blips into something long enough to count.
            if end - found.end > (settings.max_gap if found.is_reported else 0) + _ROUNDING:
                spans += self._close(label)
        return spans

    def _close(self, label: int) -> list[Span]:
        found = self._candidates.pop(label)
        span = Span(label, found.start, found.end, found.total / found.steps)
        return [span] if found.is_reported else []
