"""Scoring the windows of a `RecordingDataset` as events."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.registry import METRICS
from mmengine.evaluator import BaseMetric

from ...core.atomic import atomic_path
from ...events.scoring import Event, score_events
from ...events.tracker import EventSettings
from ...events.tuning import ScoredVideo, choose_settings, events_in
from ...models.snippets.head import SNIPPET_STRIDE

EVENTS_NAME = 'cross_validation_events.json'
Info = dict[str, Any]


def _true_events(stretches: Iterable[Info], video: str, start: float, end: float) -> list[Event]:
    """Join a class's neighbouring stretches, which an overlapping event has divided."""
    events: dict[int, list[Event]] = defaultdict(list)
    for stretch in sorted(stretches, key=lambda stretch: stretch['start']):
        first, last = max(stretch['start'], start), min(stretch['end'], end)
        for label in stretch['label'] if first < last else ():
            own = events[label]
            joins = own and first - own[-1].end < 1e-3
            own.append(own.pop()._replace(end=last) if joins else Event(video, label, first, last))
    return [event for own in events.values() for event in own]


def scored_videos(
    windows: Iterable[tuple[Info, np.ndarray]], stretches: Iterable[Info]
) -> Iterator[ScoredVideo]:
    """Join scored windows, which are in the dataset's order, into unbroken parts of videos."""
    by_video = defaultdict(list)
    for stretch in stretches:
        by_video[stretch['filename']].append(stretch)

    def part_of(numbered: tuple[int, tuple[Info, np.ndarray]]) -> tuple[str, int]:
        position, (info, _) = numbered
        return info['filename'], info['window'] - position  # constant while windows follow on

    for (video, _), part in groupby(enumerate(windows), part_of):
        infos, scores = zip(*(window for _, window in part), strict=True)
        times = np.array([info['times'] for info in infos])
        truth = _true_events(by_video[video], video, float(times[0, 0]), float(times[-1, 1]))
        yield ScoredVideo(video, times, np.stack(scores), truth)


def _metrics(parts: Sequence[ScoredVideo], found: Sequence[Event]) -> dict[str, float]:
    seconds = sum(float(part.times[-1, 1] - part.times[0, 0]) for part in parts)
    scores = score_events(found, [event for part in parts for event in part.truth], seconds)
    return {
        **{name: getattr(scores, name) for name in ('f1', 'precision', 'recall')},
        **{f'mAP@{iou}': value for iou, value in scores.mean_average_precision.items()},
        'false_alarms_per_hour': scores.false_alarms_per_hour,
    }


def _record(parts: Sequence[ScoredVideo], found: Sequence[Event]) -> dict[str, Any]:
    return {
        'seconds': {part.video: float(part.times[-1, 1]) for part in parts},
        'truth': [event for part in parts for event in part.truth],
        'found': found,
    }


def cross_validate_events(
    parts: Sequence[ScoredVideo], classes: Sequence[str], folder: str
) -> tuple[EventSettings, dict[str, float]]:
    """Choose the settings from out-of-fold scores, and write the events for the run's report.

    For the metrics, each half of the recordings takes the settings that the other half chose.
    """
    settings, found = choose_settings(parts, SNIPPET_STRIDE), []
    for own, others in ((parts[::2], parts[1::2]), (parts[1::2], parts[::2])):
        found += events_in(own, choose_settings(others, SNIPPET_STRIDE), SNIPPET_STRIDE)
    record = {'classes': classes, 'settings': asdict(settings), **_record(parts, found)}
    with atomic_path(Path(folder, EVENTS_NAME)) as partial:
        partial.write_text(json.dumps(record))
    return settings, _metrics(parts, found)


@METRICS.register_module()
class EventMetric(BaseMetric):
    """F1, precision and recall of events at an IoU of 0.5, mAP, and false alarms an hour.

    `CachedValLoop` and `CachedTestLoop` give it the model's `settings` and the true `stretches`.
    """

    default_prefix = 'events'
    settings: EventSettings
    stretches: Sequence[Info]
    record: dict[str, Any]
    """The events of the last evaluation, for its report."""

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            scores = sample['pred_score'].cpu().numpy()
            self.results.append(list(zip(sample.get('windows', ()), scores, strict=False)))

    def compute_metrics(self, results: list) -> dict[str, float]:
        parts = list(scored_videos((pair for sample in results for pair in sample), self.stretches))
        found = events_in(parts, self.settings, SNIPPET_STRIDE)
        self.record = _record(parts, found)
        return _metrics(parts, found)
