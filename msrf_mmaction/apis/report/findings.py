"""What predictions show: scores, results by class, confusions, mistakes and likely wrong labels."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...engine.progress.predictions import Clip, Predictions
from ...events.scoring import Event, match_events
from .scores import Score, clip_scores, event_scores

MAX_MATRIX_CLASSES = 25
MAX_LISTED = 300


class ClassRow(NamedTuple):
    name: str
    true: int
    predicted: int
    right: int


class Mistake(NamedTuple):
    clip: Clip
    label: str
    prediction: str
    score: float | None = None
    """The model's score for its prediction."""
    label_score: float | None = None


class Events(NamedTuple):
    found: list[Event]
    truth: list[Event]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Findings:
    """The results on one set of clips or recordings. Long lists are cut to `MAX_LISTED`."""

    title: str
    scored: str = ''
    """What was scored, such as '180 clips in 45 groups'."""
    scores: Sequence[Score] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    """The figures of the config's own evaluator."""
    classes: Sequence[ClassRow] = ()
    matrix: Sequence[tuple[str, Sequence[int], int]] = ()
    """For each true class: its name, its counts by predicted class, and its number of clips."""
    mistake_count: int = 0
    mistakes: Sequence[Mistake] = ()
    suspects: Sequence[Mistake] = ()
    events: Events | None = None


def _counted(count: int, noun: str) -> str:
    return f'{count:,} {noun}{"s" * (count != 1)}'


def _label_doubts(predictions: Predictions) -> np.ndarray:
    """Return, from -1 to 1, how strongly the model prefers other labels to each clip's own."""
    scores, targets = predictions.scores, predictions.targets
    best_other, worst_own = np.where(targets, 0, scores).max(1), np.where(targets, scores, 1).min(1)
    if predictions.multi_label:
        return 2 * np.maximum(best_other, 1 - worst_own) - 1
    return best_other - worst_own


def _matrix(predictions: Predictions) -> list[tuple[str, list[int], int]]:
    """With many classes, keep those of the most frequent confusions."""
    labels, guesses = predictions.targets.argmax(1).tolist(), predictions.scores.argmax(1).tolist()
    counts, sizes = Counter(zip(labels, guesses, strict=True)), Counter(labels)
    pairs = sorted(counts, key=lambda pair: (pair[0] == pair[1], -counts[pair]))
    shown = sorted([*dict.fromkeys(k for pair in pairs for k in pair)][:MAX_MATRIX_CLASSES])
    return [(predictions.classes[k], [counts[k, j] for j in shown], sizes[k]) for k in shown]


def clip_findings(title: str, predictions: Predictions, metrics: Mapping[str, float]) -> Findings:
    clips, scores, targets = predictions.clips, predictions.scores, predictions.targets
    predicted = predictions.predicted

    def names(has: np.ndarray) -> str:
        return ', '.join(predictions.classes[k] for k in np.flatnonzero(has)[:10]) or 'no label'

    def mistake(n: int) -> Mistake:
        added, missed = scores[n, predicted[n] & ~targets[n]], scores[n, targets[n] & ~predicted[n]]
        extremes = max(added, default=None), min(missed, default=None)
        return Mistake(clips[n], names(targets[n]), names(predicted[n]), *extremes)

    ranked = np.argsort(-_label_doubts(predictions), kind='stable')
    wrong = ranked[(predicted != targets).any(1)[ranked]]
    kinds = {
        n: (targets[n].nonzero()[0].tobytes(), predicted[n].nonzero()[0].tobytes()) for n in wrong
    }
    frequency = Counter(kinds.values())
    by_kind = sorted(wrong, key=lambda n: (-frequency[kinds[n]], kinds[n]))
    counts = (part.sum(0).tolist() for part in (targets, predicted, targets & predicted))
    groups = len({clip.group or clip.video for clip in clips})
    return Findings(
        title,
        _counted(len(clips), 'clip') + f' in {groups:,} groups' * (1 < groups < len(clips)),
        clip_scores(predictions),
        metrics,
        _weakest_first([*map(ClassRow, predictions.classes, *counts)]),
        () if predictions.multi_label else _matrix(predictions),
        len(wrong),
        [*map(mistake, by_kind[:MAX_LISTED])],
        [*map(mistake, wrong[: min(math.ceil(len(clips) / 10), MAX_LISTED)])],
    )


def _weakest_first(rows: Sequence[ClassRow]) -> list[ClassRow]:
    used = (row for row in rows if row.true or row.predicted)
    return sorted(used, key=lambda row: (row.right / (row.true + row.predicted), row.name))


def named_events(stored: Mapping[str, Any], classes: Sequence[str]) -> Events:
    """Return the events that an evaluation on recordings leaves, with labels as names."""
    names = dict(enumerate(classes))
    found, truth = (
        [Event(video, str(names.get(k, k)), *rest) for video, k, *rest in stored[key]]
        for key in ('found', 'truth')
    )
    return Events(found, truth, stored['seconds'])


def event_findings(title: str, events: Events, groups: Mapping[str, str | None]) -> Findings:
    found, truth, seconds = events
    matches = list(zip(found, match_events(found, truth, 0.5), strict=True))
    right = [event for event, is_right in matches if is_right]
    missed = [e for e, hit in zip(truth, match_events(truth, right, 0.5), strict=True) if not hit]
    alarms = sorted((event for event, is_right in matches if not is_right), key=lambda e: -e.score)
    mistakes = [
        *(Mistake(Clip(e.video, None, e.start, e.end), e.label, 'missed') for e in missed),
        *(
            Mistake(Clip(e.video, None, e.start, e.end), 'no such event', e.label, e.score)
            for e in alarms
        ),
    ]
    counts = [Counter(event.label for event in part) for part in (truth, found, right)]
    return Findings(
        title,
        f'{_counted(len(truth), "event")} in {_counted(len(seconds), "recording")}',
        event_scores(found, truth, sum(seconds.values()), groups) if found or truth else (),
        classes=_weakest_first(
            [ClassRow(k, *(c[k] for c in counts)) for k in counts[0] | counts[1]]
        ),
        mistake_count=len(mistakes),
        mistakes=mistakes[:MAX_LISTED],
        events=events,
    )
