"""Drawing a comparison: accuracy bars on the left, and confusion matrices on the right."""

from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm

from ...core.figures import new_figure, shortened
from ...core.files import PathLike
from . import Comparison

_MAX_NAMED = 20
_MAX_BARS = 100
_MAX_CELLS = 400
_GREY, _BLUE, _ORANGE = '#9aa3ad', '#2a6fb0', '#d9772b'


def draw_comparison(comparison: Comparison, path: PathLike, *, top: int = 16) -> None:
    chosen = comparison.changed_most(min(top, _MAX_BARS))
    splits = len(comparison.models[0].by_split)
    bars = len(comparison.models) * (splits + (splits > 1))
    heights = [0.7 + 0.2 * bars, 0.7 + 0.2 * len(chosen)]
    count = len(comparison.classes)
    named = min(count, _MAX_NAMED)
    side = 3 + 0.22 * named
    widths = [4.6, side, *([5] if count > named else [])]
    with new_figure(sum(widths), max(sum(heights), side - 0.5), save_to=path) as figure:
        panels: Any = figure.subfigures(1, len(widths), width_ratios=widths)
        left, middle, *right = panels
        upper, lower = left.subplots(2, height_ratios=[bars + 0.5, len(chosen) + 0.5])
        _draw_accuracy(upper, comparison)
        _draw_classes(lower, comparison, chosen)
        _draw_named_confusion(middle.subplots(), comparison)
        if right:
            _draw_full_confusion(right[0].subplots(), comparison)


def _draw_bars(axes: Any, names: list[str], values: Any, colours: Any, form: str) -> None:
    bars = axes.barh(range(len(names)), values, color=colours)
    axes.bar_label(bars, [format(value, form) for value in values], padding=2, fontsize=8)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    low, high = min(0, *values), max(1, *values)
    room = 0.3 * (high - low)  # for the labels
    axes.set_xlim(low - room if low else 0, high + room)
    axes.set_xticks([])
    axes.spines['bottom'].set_visible(False)


def _draw_accuracy(axes: Any, comparison: Comparison) -> None:
    rows = []
    for model in comparison.models:
        colour = _BLUE if model is comparison.models[-1] else _GREY
        name = shortened(model.name, 20)
        if len(model.by_split) > 1:
            splits = enumerate(model.by_split[:, 0], 1)
            rows += [(f'split {number}', value, f'{colour}70') for number, value in splits]
            name += ', mean'
        rows.append((name, model.mean[0], colour))
    names, values, colours = map(list, zip(*rows, strict=True))
    _draw_bars(axes, names, values, colours, '.1f')
    axes.set_title('Top-1 accuracy (%)')


def _draw_classes(axes: Any, comparison: Comparison, chosen: list[int]) -> None:
    names = [shortened(comparison.classes[c]) for c in chosen]
    is_all = len(chosen) == np.count_nonzero(comparison.videos)
    if len(comparison.models) == 1:
        _draw_bars(axes, names, comparison.models[0].by_class[chosen], _BLUE, '.1f')
        axes.set_title('Top-1 by class (%)' if is_all else 'Weakest classes (%)')
        return
    gains = comparison.gains[chosen]
    _draw_bars(axes, names, gains, [_BLUE if gain >= 0 else _ORANGE for gain in gains], '+z.1f')
    axes.axvline(0, color='black', linewidth=0.8)
    axes.set_title('Gain by class (points)' if is_all else 'Best and worst gains (points)')


def _draw_named_confusion(axes: Any, comparison: Comparison) -> None:
    model, count = comparison.models[-1], len(comparison.classes)
    confused = [c for pair, _ in model.mistakes() for c in pair] if count > _MAX_NAMED else []
    shown = list(dict.fromkeys([*confused, *range(count)]))[:_MAX_NAMED]
    counts = np.array([[model.confusion[true, predicted] for predicted in shown] for true in shown])
    shares = counts / np.maximum(comparison.videos[shown], 1)[:, None]
    axes.imshow(shares, cmap='Blues', norm=PowerNorm(0.5, 0, 1))
    size = 9 if len(shown) <= 10 else 7 if counts.max() < 1000 else 5
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = 'white' if shares[row, column] > 0.4 else 'black'
        axes.text(column, row, counts[row, column], ha='center', va='center', c=colour, size=size)
    names = [shortened(comparison.classes[c]) for c in shown]
    axes.set_xticks(range(len(shown)), names, rotation=45, ha='right', rotation_mode='anchor')
    axes.set_yticks(range(len(shown)), names)
    what = 'videos' if len(shown) == count else f'videos of the {len(shown)} most confused classes'
    axes.set(title=f'{shortened(model.name, 20)}: {what}', xlabel='predicted', ylabel='true')
    axes.spines[:].set_visible(True)


def _draw_full_confusion(axes: Any, comparison: Comparison) -> None:
    count = len(comparison.classes)
    # With more classes than cells, a cell shows the largest share among the classes that it covers.
    cells = min(count, _MAX_CELLS)
    shares = np.zeros((cells, cells))
    for (true, predicted), videos in comparison.models[-1].confusion.items():
        cell = true * cells // count, predicted * cells // count
        shares[cell] = max(shares[cell], 100 * videos / comparison.videos[true])
    image = axes.imshow(
        shares,
        cmap='Blues',
        norm=PowerNorm(0.5, 0, 100),
        interpolation='nearest',
        extent=(-0.5, count - 0.5, count - 0.5, -0.5),
    )
    axes.set(title=f'All {count:,} classes', xlabel='predicted class', ylabel='true class')
    axes.spines[:].set_visible(True)
    axes.figure.colorbar(image, location='bottom', shrink=0.7, label="% of the class's videos")
