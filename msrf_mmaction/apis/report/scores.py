"""A run's main scores, each with a 95% confidence interval."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...engine.progress.predictions import Predictions
from ...events.scoring import Event, match_events, score_events

_Z = 1.96
_UNEQUAL = 1.5  # the ratio of class sizes from which accuracy alone can mislead


class Score(NamedTuple):
    name: str
    value: str
    interval: tuple[float, float] | None = None

    @property
    def uncertainty(self) -> str:
        return '95% interval {:.1%} to {:.1%}'.format(*self.interval) if self.interval else ''


def with_interval(
    name: str,
    statistic: Callable[[np.ndarray], float],
    groups: Sequence[Hashable],
    *,
    max_blocks: int = 200,
) -> Score:
    """Score a fraction, with Wilson's interval for the effective number of independent samples.

    Samples of one group tend to be right or wrong together. A jackknife that leaves out whole
    groups measures how much, and so how many independent samples they are worth.

    Args:
        statistic: Returns the fraction for the samples that a boolean mask selects.
    """
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    group = np.array([numbers[g] for g in groups]) if len(numbers) > 1 else np.arange(len(groups))
    value, size = statistic(group >= 0), group.max() + 1
    blocks = min(size, max_blocks)
    left_out = [statistic(group % blocks != block) for block in range(blocks) if blocks > 1]
    if (variance := (blocks - 1) * np.var(left_out or 0)) > 1e-12:
        variance *= (stdtrit(blocks - 1, 0.975) / _Z) ** 2  # few groups give a rough variance
        size = np.clip(value * (1 - value) / variance, 1, len(group))
    centre = (value + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * np.sqrt(value * (1 - value) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    return Score(name, f'{value:.1%}', (max(centre - half, 0), min(centre + half, 1)))


def _mean_average_precision(predictions: Predictions) -> Callable[[np.ndarray], float]:
    """Return a function of a mask, which sorts nothing again. It skips classes without clips."""
    by_class = []
    for scores, targets in zip(predictions.scores.T, predictions.targets.T, strict=True):
        order = np.argsort(-scores).astype(np.int32)
        positives = np.flatnonzero(targets)
        # Clips with equal scores all rank as the last of them.
        ranks = np.searchsorted(-scores[order], -scores[positives], 'right') - 1
        by_class.append((order, targets[order], positives, ranks))

    def statistic(is_kept: np.ndarray) -> float:
        precisions = []
        for order, is_positive, positives, ranks in by_class:
            if len(kept_ranks := ranks[is_kept[positives]]):
                kept = is_kept[order]
                hits, seen = (kept & is_positive).cumsum(), kept.cumsum()
                precisions.append(np.mean(hits[kept_ranks] / seen[kept_ranks]))
        return float(np.mean(precisions or 0))

    return statistic


def clip_scores(predictions: Predictions) -> list[Score]:
    groups = [clip.group or clip.video or n for n, clip in enumerate(predictions.clips)]
    if predictions.multi_label:
        return [with_interval('mAP', _mean_average_precision(predictions), groups, max_blocks=20)]
    labels = predictions.targets.argmax(1)
    is_right = predictions.scores.argmax(1) == labels

    def balanced(is_kept: np.ndarray) -> float:
        sizes, right = np.bincount(labels[is_kept]), np.bincount(labels[is_kept], is_right[is_kept])
        return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))

    scores = [with_interval('Accuracy', lambda is_kept: is_right[is_kept].mean(), groups)]
    sizes = np.unique(labels, return_counts=True)[1]
    if sizes.max() >= _UNEQUAL * sizes.min():
        scores.append(with_interval('Balanced accuracy', balanced, groups))
    return scores


def event_scores(
    found: Sequence[Event], truth: Sequence[Event], seconds: float, groups: Mapping[str, str | None]
) -> list[Score]:
    """Score events. `groups` gives the group of each video that has one."""
    scores = score_events(found, truth, seconds)
    # F1 is the share of all events, found or true, that have a match.
    matches = np.r_[2 * match_events(found, truth, 0.5), np.zeros(len(truth))]
    of_events = [groups.get(event.video) or event.video for event in (*found, *truth)]
    f1 = with_interval('Event F1', lambda kept: min(matches[kept].mean(), 1), of_events)
    return [
        f1,
        Score('Precision', f'{scores.precision:.1%}'),
        Score('Recall', f'{scores.recall:.1%}'),
        *(Score(f'mAP at IoU {k}', f'{v:.1%}') for k, v in scores.mean_average_precision.items()),
        Score('False alarms an hour', f'{scores.false_alarms_per_hour:.1f}'),
    ]
