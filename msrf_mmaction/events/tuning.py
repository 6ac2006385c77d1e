"""Choosing the `EventSettings` under which validation scores give the best events."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .scoring import Event, f1_score
from .tracker import EventSettings, EventTracker

DEFAULT_SETTINGS = EventSettings(threshold=0.6, smoothing=0, min_duration=0.8, max_gap=1.6)
# With the small recipe's windows, each of these reports an event within 2 seconds of its start.
_CHOICES: Sequence[Sequence[dict[str, float]]] = (
    [{'threshold': value} for value in (0.5, 0.7, 0.4, 0.8, 0.3, 0.9)],
    [{'min_duration': 0.4}, {'min_duration': 0.4, 'smoothing': 1.2}],
    [{'max_gap': value} for value in (0.8, 3.2, 0)],
)
_MIN_GAIN = 0.02  # of F1: a smaller gain is usually chance


class ScoredVideo(NamedTuple):
    """Scores for one unbroken part of a video, and what really happened in it."""

    video: str
    times: np.ndarray
    """(steps, 2): the start and end that each row of `scores` stands for."""
    scores: np.ndarray
    truth: list[Event]


def events_in(parts: Iterable[ScoredVideo], settings: EventSettings, step: float) -> list[Event]:
    events = []
    for video, times, scores, _ in parts:
        tracker = EventTracker(settings, step)
        steps = zip(times.tolist(), scores, strict=True)
        spans = [span for (start, end), row in steps for span in tracker.push(start, end, row)]
        for label, start, end, score in spans + tracker.finish():
            if end is not None:
                events.append(Event(video, label, start, end, score))
    return events


def choose_settings(parts: Sequence[ScoredVideo], step: float) -> EventSettings:
    """Vary one setting at a time, and keep a change only if it raises the F1 of the events."""
    truth = [event for part in parts for event in part.truth]
    best = DEFAULT_SETTINGS
    best_f1 = f1_score(events_in(parts, best, step), truth)
    for changes in _CHOICES:
        for settings in [replace(best, **change) for change in changes]:
            if (f1 := f1_score(events_in(parts, settings, step), truth)) > best_f1 + _MIN_GAIN:
                best, best_f1 = settings, f1
    return best
