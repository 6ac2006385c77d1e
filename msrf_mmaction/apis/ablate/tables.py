"""Writing an ablation's report as Markdown, which is also printed, and as CSV files."""

import re
from pathlib import Path
from typing import Any

from tabulate import tabulate

from ...core.atomic import atomic_path
from ...core.figures import printable
from ...core.spreadsheets import write_csv
from .summary import Report, Spread

# Characters that Markdown interprets. An underscore between two letters is not one of them.
_MARKUP = re.compile(r'[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])')


def _escape_markdown(text: str) -> str:
    return _MARKUP.sub(r'\\\g<0>', printable(text))


def _number(value: float | None, form: str = '.1f') -> str:
    return '' if value is None else format(value, form)


def _with_spread(spread: Spread, form: str = '.1f') -> str:
    return ' ± '.join(filter(None, [_number(spread.mean, form), _number(spread.sd)]))


def format_report(report: Report) -> str:
    plan, rows = report.plan, report.rows
    names = ['test', 'metric', 'variant'] if len(plan.tests) > 1 else ['metric', 'variant']
    splits = plan.splits if len(plan.splits) > 1 else ()
    columns = {
        **{name: [_escape_markdown(getattr(row, name)) for row in rows] for name in names},
        **{f'split {split}': [_number(row.mean_of(split)) for row in rows] for split in splits},
        'mean (%)': [_with_spread(row.score) for row in rows],
        'runs': [row.score.runs for row in rows],
        'gain': [_with_spread(row.gain, '+z.1f') for row in rows],
        's/epoch': [_number(row.seconds_per_epoch) for row in rows],
    }
    alignment = ['left' if name in names else 'right' for name in columns]
    table = tabulate(columns, 'keys', 'pipe', disable_numparse=True, colalign=alignment)
    split_list, seed_list = (', '.join(map(str, numbers)) for numbers in (plan.splits, plan.seeds))
    options = ''.join(f', {key}={value}' for key, value in plan.options.items())
    legend = (
        f'Last checkpoints of {plan.config.name}{options}; splits {split_list}; seeds {seed_list}. '
        f'A gain is the difference from {rows[0].variant!r} on the same split and seed. '
        '± is a standard deviation over runs.'
    )
    paragraphs = map(_escape_markdown, [legend, *report.notes])
    return '\n\n'.join([f'# {_escape_markdown(plan.title)}', table, *paragraphs])


def write_tables(report: Report, markdown: Path, summary: Path, single_runs: Path) -> None:
    with atomic_path(markdown) as partial:
        partial.write_text(format_report(report) + '\n', 'utf-8')
    names, splits = ['test', 'metric', 'variant'], report.plan.splits
    statistics = ['runs', 'mean', 'sd', 'pairs', 'gain', 'gain_sd', 'seconds_per_epoch']
    means: list[list[Any]] = [[*names, *statistics, *(f'split_{split}' for split in splits)]]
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
