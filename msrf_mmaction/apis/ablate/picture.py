"""Plotting an ablation: each run as a dot, beside the mean and its standard deviation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...core.figures import new_figure, printable, shortened
from ...core.files import PathLike
from .summary import Report, Row

_MARKERS = 'osD^vP*X'


def draw_report(report: Report, path: PathLike) -> None:
    """Draw a panel for each metric. Its axis lists the tests, or with one test the variants."""
    plan = report.plan
    by_test = len(plan.tests) > 1
    if by_test:
        size = min(2 + 1.0 * max(4, len(plan.tests)) * len(plan.metrics), 30), 3.4
    else:
        size = min(4.2 + 3.2 * len(plan.metrics), 30), min(1.2 + 0.32 * len(plan.variants), 30)
    with new_figure(*size, save_to=path) as figure:
        figure.suptitle(shortened(plan.title, 90))
        widths = [2] * len(plan.metrics) + ([] if by_test else [1])
        [panels] = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)
        for axes, metric in zip(panels, plan.metrics, strict=False):
            rows = [row for row in report.rows if row.metric == metric]
            (_draw_tests if by_test else _draw_variants)(axes, rows, f'{printable(metric)} (%)')
        if by_test:
            handles = panels[0].containers
            names = [shortened(name) for name in plan.variants]
            panels[-1].legend(handles, names, loc='upper left', bbox_to_anchor=(1, 1))
        else:
            seconds = np.array([row.seconds_per_epoch for row in rows], float)
            panels[-1].barh(range(len(rows)), seconds, 0.5, color='0.7')
            panels[-1].set_xlabel('seconds per epoch')
            panels[0].set_ylim(len(rows) - 0.5, -0.5)


def _means_and_dots(rows: Sequence[Row], positions: np.ndarray) -> tuple[Any, ...]:
    """Return each row's mean and deviation, and each run's position and score."""
    means = np.array([row.score.mean for row in rows], float)  # None becomes NaN, and is not drawn
    deviations = np.array([row.score.sd or 0 for row in rows])
    dots = np.repeat(positions, [len(row.scores) for row in rows])
    return means, deviations, dots, [score for row in rows for score in row.scores.values()]


def _draw_variants(axes: Axes, rows: Sequence[Row], label: str) -> None:
    positions = np.arange(len(rows))
    means, deviations, dots, scores = _means_and_dots(rows, positions)
    axes.axvline(means[0], color='0.8', linewidth=1)
    axes.errorbar(means, positions, xerr=deviations, fmt='o', color='C0')
    axes.plot(scores, dots + 0.2, '.', color='C0', alpha=0.4)
    axes.set_yticks(positions, [shortened(row.variant) for row in rows])
    axes.set_xlabel(label)


def _draw_tests(axes: Axes, rows: Sequence[Row], label: str) -> None:
    variants = list(dict.fromkeys(row.variant for row in rows))
    for number, variant in enumerate(variants):
        variant_rows = [row for row in rows if row.variant == variant]
        positions = np.arange(len(variant_rows)) + 0.5 * ((number + 0.5) / len(variants) - 0.5)
        means, deviations, dots, scores = _means_and_dots(variant_rows, positions)
        colour, marker = f'C{number}', _MARKERS[number % len(_MARKERS)]
        axes.errorbar(positions, means, deviations, fmt=marker, color=colour)
        axes.plot(dots + 0.04, scores, '.', color=colour, alpha=0.4)
    axes.set_xticks(range(len(variant_rows)), [shortened(row.test, 16) for row in variant_rows])
    axes.set_ylabel(label)
    axes.grid(axis='y', color='0.92')
