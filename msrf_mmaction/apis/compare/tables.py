"""Writing a comparison as text tables and as CSV files."""

from collections.abc import Iterable, Sequence
from itertools import chain
from textwrap import indent
from typing import Any

import numpy as np
from tabulate import tabulate

from ...core.figures import printable
from ...core.files import PathLike
from ...core.spreadsheets import write_csv
from . import METRICS, Comparison

_MAX_MISTAKES = 10


def _table(title: str, rows: Sequence[Sequence[Any]], *, text_columns: int = 1) -> str:
    """Format rows, the first of which is the header. Columns after the text align right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    alignment = ['left'] * text_columns + ['right'] * (len(rows[0]) - text_columns)
    table = tabulate(cells, tablefmt='plain', disable_numparse=True, colalign=alignment)
    return f'{printable(title)}\n{indent(table, "  ")}'


def _accuracy_table(comparison: Comparison) -> str:
    rows: list[list[Any]] = [['model', 'split', *METRICS]]
    has_splits = len(comparison.models[0].by_split) > 1
    for model in comparison.models:
        splits = enumerate(model.by_split, 1) if has_splits else ()
        for split, values in [*splits, ('mean', model.mean)]:
            rows.append([model.name, split, *(f'{value:.2f}' for value in values)])
    if len(comparison.models) == 2:
        gains = comparison.models[1].mean - comparison.models[0].mean
        rows.append(['gain', '', *(f'{gain:+z.2f}' for gain in gains)])
    if not has_splits:
        rows = [[row[0], *row[2:]] for row in rows]
    return _table(f'Accuracy (%) on {comparison.videos.sum():,} videos', rows)


def _class_rows(comparison: Comparison, chosen: Iterable[int], digits: int) -> list[list[Any]]:
    columns = [(model.name, model.by_class) for model in comparison.models]
    if len(columns) == 2:
        columns.append(('gain', comparison.gains))
    rows: list[list[Any]] = [['class', 'videos', *(name for name, _ in columns)]]
    for label in chosen:
        values = (float(column[label]) for _, column in columns)
        cells = ('' if np.isnan(value) else round(value, digits) for value in values)
        rows.append([comparison.classes[label], int(comparison.videos[label]), *cells])
    return rows


def format_tables(comparison: Comparison, *, top: int = 16) -> str:
    """Format the accuracy, the classes that changed most, and the last model's top mistakes."""
    model, names = comparison.models[-1], comparison.classes
    chosen = comparison.changed_most(top)
    order = 'by gain' if len(comparison.models) == 2 else 'weakest first'
    title = f'Top-1 (%) of {len(chosen)} of {len(names):,} classes, {order}'
    tables = [_accuracy_table(comparison), _table(title, _class_rows(comparison, chosen, 1))]
    if mistakes := model.mistakes()[:_MAX_MISTAKES]:
        rows = [[names[true], names[predicted], count] for (true, predicted), count in mistakes]
        title = f'Commonest mistakes of {model.name}'
        tables.append(_table(title, [['true', 'predicted', 'videos'], *rows], text_columns=2))
    return '\n\n'.join(tables)


def write_class_table(comparison: Comparison, path: PathLike) -> None:
    write_csv(path, _class_rows(comparison, range(len(comparison.classes)), 3))


def write_confusion_matrix(comparison: Comparison, path: PathLike) -> None:
    """Write the last model's confusion matrix, with a row for each true class."""
    names, counts = comparison.classes, comparison.models[-1].confusion
    labels = range(len(names))
    rows = ([names[true], *(counts[true, predicted] for predicted in labels)] for true in labels)
    write_csv(path, chain([['true \\ predicted', *names]], rows))
