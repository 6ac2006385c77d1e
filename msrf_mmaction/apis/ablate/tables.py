"""An ablation's report as Markdown, which also reads well in a terminal, and for spreadsheets."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.atomic import atomic_path
from ...core.figures import printable
from ..compare.tables import write_csv
from .report import Report, Spread

# An underscore between letters is no markup.
_MARKUP = re.compile(r'[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])')


def _as_text(text: str) -> str:
    return _MARKUP.sub(r'\\\g<0>', printable(text))


def _figure(value: float | None, form: str = '.1f') -> str:
    return '' if value is None else format(value, form)


def _with_spread(spread: Spread, form: str = '.1f') -> str:
    return ' ± '.join(filter(None, [_figure(spread.mean, form), _figure(spread.sd)]))


def _markdown_table(columns: Sequence[tuple[str, Sequence[str]]], text_columns: int) -> str:
    padded = []
    for at, (heading, cells) in enumerate(columns):
        width = max(3, *map(len, [heading, *cells]))
        is_text = at < text_columns
        pad = str.ljust if is_text else str.rjust
        rule = '-' * (width - 1) + ('-' if is_text else ':')
        padded.append([pad(cell, width) for cell in (heading, rule, *cells)])
    return '\n'.join(f'| {" | ".join(line)} |' for line in zip(*padded, strict=True))


def format_report(report: Report) -> str:
    plan, rows = report.plan, report.rows
    names = [
        (name, [_as_text(getattr(row, name)) for row in rows])
        for name, is_shown in (('test', len(plan.tests) > 1), ('metric', True), ('variant', True))
        if is_shown
    ]
    splits = plan.splits if len(plan.splits) > 1 else ()
    figures = [
        *((f'split {split}', [_figure(row.mean_of(split)) for row in rows]) for split in splits),
        ('mean (%)', [_with_spread(row.score) for row in rows]),
        ('runs', [str(row.score.runs) for row in rows]),
        ('gain', [_with_spread(row.gain, '+z.1f') for row in rows]),
        ('s/epoch', [_figure(row.seconds_per_epoch) for row in rows]),
    ]
    options = ''.join(f', {key}={value}' for key, value in plan.options.items())
    legend = (
        f'Last checkpoints of {plan.config.name}{options}; splits {_listed(plan.splits)}; seeds '
        f'{_listed(plan.seeds)}. A gain is the difference from {rows[0].variant!r} on the '
        'same split and seed. ± is a standard deviation over runs.'
    )
    table = _markdown_table(names + figures, len(names))
    return '\n\n'.join(
        [f'# {_as_text(plan.title)}', table, *map(_as_text, [legend, *report.notes])]
    )


def _listed(numbers: Sequence[int]) -> str:
    return ', '.join(map(str, numbers))


def write_tables(report: Report, markdown: Path, summary: Path, single_runs: Path) -> None:
    with atomic_path(markdown) as partial:
        partial.write_text(format_report(report) + '\n', 'utf-8')
    names, splits = ['test', 'metric', 'variant'], report.plan.splits
    figures = ['runs', 'mean', 'sd', 'pairs', 'gain', 'gain_sd', 'seconds_per_epoch']
    means: list[list[Any]] = [[*names, *figures, *(f'split_{split}' for split in splits)]]
    singles: list[list[Any]] = [[*names, 'split', 'seed', 'score', 'gain', 'folder']]
    runs = {(run.variant, run.split, run.seed): run for run in report.runs}
    for row in report.rows:
        name = [row.test, row.metric, row.variant]
        by_split = map(row.mean_of, splits)
        means.append([*name, *row.score, *row.gain, row.seconds_per_epoch, *by_split])
        for key, score in row.scores.items():
            folder = runs[row.variant, *key].tests[row.test].folder
            singles.append([*name, *key, score, row.gains.get(key), str(folder)])
    for path, lines in ((summary, means), (single_runs, singles)):
        write_csv(path, ([round(c, 3) if type(c) is float else c for c in line] for line in lines))
