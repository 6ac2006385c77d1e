"""Means, standard deviations and paired differences of an ablation's finished runs."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from .grid import Run
from .plan import Plan


class Spread(NamedTuple):
    runs: int
    mean: float | None
    sd: float | None
    """The sample standard deviation, which needs two runs."""

    @classmethod
    def of(cls, values: Collection[float]) -> 'Spread':
        return cls(
            len(values),
            statistics.fmean(values) if values else None,
            statistics.stdev(values) if len(values) > 1 else None,
        )


@dataclass(frozen=True)
class Row:
    """One variant's scores for one test and metric."""

    test: str
    metric: str
    variant: str
    scores: Mapping[tuple[int, int], float]
    """In percent, by (split, seed)."""
    gains: Mapping[tuple[int, int], float]
    """Points above the baseline, for each (split, seed) that both variants have finished."""
    seconds_per_epoch: float | None
    """The median over the runs."""

    @property
    def score(self) -> Spread:
        return Spread.of(self.scores.values())

    @property
    def gain(self) -> Spread:
        return Spread.of(self.gains.values())

    def mean_of(self, split: int) -> float | None:
        return Spread.of([score for (s, _), score in self.scores.items() if s == split]).mean


@dataclass(frozen=True)
class Report:
    plan: Plan
    runs: Sequence[Run]
    rows: Sequence[Row]
    failed: Sequence[Run]
    notes: Sequence[str]

    @property
    def has_scores(self) -> bool:
        return any(row.scores for row in self.rows)


def summarise(plan: Plan, runs: Sequence[Run], errors: Mapping[str, str]) -> Report:
    """Build the report. `errors` maps `str(run)` to the message of a run that has just failed."""
    rows, notes = [], []
    failed = [run for run in runs if str(run) in errors or run.state == 'failed']
    if 0 < (finished := sum(run.state == 'finished' for run in runs)) < len(runs):
        notes.append(
            f'{finished} of {len(runs)} runs are finished. Compare by the gains: the means may be '
            'of different splits.'
        )
    for run in failed:
        notes.append(f'Failed: {run}, in {run.training.folder}. {errors.get(str(run), "")}'.strip())
    for test, metric in product(plan.tests, plan.metrics):
        baseline: Mapping[tuple[int, int], float] | None = None
        for variant in plan.variants:
            own = [run for run in runs if run.variant == variant]
            scores = _scores(own, test, metric, notes)
            gains = {
                key: scores[key] - score for key, score in (baseline or {}).items() if key in scores
            }
            times = [done['seconds_per_epoch'] for run in own if (done := run.training.result)]
            seconds = statistics.median(times) if times else None
            rows.append(Row(test, metric, variant, scores, gains, seconds))
            baseline = scores if baseline is None else baseline
    return Report(plan, runs, rows, failed, list(dict.fromkeys(notes)))


def _scores(
    runs: Sequence[Run], test: str, metric: str, notes: list[str]
) -> dict[tuple[int, int], float]:
    scores = {}
    for run in runs:
        if result := run.tests[test].result:
            measured = result['metrics']
            if (score := measured.get(metric, measured.get(f'acc/{metric}'))) is None:
                notes.append(f'{run.variant!r} has no {metric}, only {", ".join(measured)}.')
            else:
                scores[run.split, run.seed] = 100 * score
    return scores
