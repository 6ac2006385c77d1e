"""Comparing detected events with the true ones."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

MAP_OVERLAPS = (0.3, 0.5, 0.7)


class Event(NamedTuple):
    """Something that happened in a video, from `start` to `end` in seconds."""

    video: str
    label: Any
    start: float
    end: float
    score: float = 1


class EventScores(NamedTuple):
    precision: float
    recall: float
    f1: float
    mean_average_precision: dict[float, float]
    """By the IoU that a match needs."""
    false_alarms_per_hour: float


def overlap(first: Event, second: Event) -> float:
    """Intersection over union."""
    shared = min(first.end, second.end) - max(first.start, second.start)
    return max(shared, 0) / max(max(first.end, second.end) - min(first.start, second.start), 1e-9)


def match_events(found: Sequence[Event], truth: Sequence[Event], iou: float) -> np.ndarray:
    """Return whether each found event is right. The surest choose first among the true events."""
    unmatched: dict[Hashable, list[Event]] = defaultdict(list)
    for event in truth:
        unmatched[event.video, event.label].append(event)
    is_right = np.zeros(len(found), bool)
    for number, event in sorted(enumerate(found), key=lambda pair: -pair[1].score):
        candidates = unmatched[event.video, event.label]
        best = max(candidates, key=lambda true: overlap(event, true), default=None)
        if best and overlap(event, best) >= iou - 1e-9:
            candidates.remove(best)
            is_right[number] = True
    return is_right


def f1_score(found: Sequence[Event], truth: Sequence[Event], iou: float = 0.5) -> float:
    return float(2 * match_events(found, truth, iou).sum() / max(len(found) + len(truth), 1))


def _average_precision(found: Sequence[Event], truth: Sequence[Event], iou: float) -> float:
    """The area under the interpolated precision-recall curve, as ActivityNet defines it."""
    is_right = match_events(sorted(found, key=lambda event: -event.score), truth, iou)
    precision = is_right.cumsum() / np.arange(1, len(is_right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][is_right].sum() / len(truth))


def score_events(found: Sequence[Event], truth: Sequence[Event], seconds: float) -> EventScores:
    """Score the events of `seconds` of video. But for mAP, a match needs an IoU of 0.5."""
    right = int(match_events(found, truth, 0.5).sum())
    by_class = [
        ([e for e in found if e.label == label], [e for e in truth if e.label == label])
        for label in dict.fromkeys(event.label for event in truth)
    ]
    mean_ap = {
        iou: sum(_average_precision(*pair, iou) for pair in by_class) / max(len(by_class), 1)
        for iou in MAP_OVERLAPS
    }
    false_alarms = (len(found) - right) * 3600 / max(seconds, 1e-9)
    precision, recall = right / max(len(found), 1), right / max(len(truth), 1)
    return EventScores(precision, recall, f1_score(found, truth), mean_ap, false_alarms)
