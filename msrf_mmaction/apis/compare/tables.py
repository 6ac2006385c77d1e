"""A comparison as text and as spreadsheets."""

import csv
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...core.atomic import atomic_path
from ...core.figures import printable
from . import METRICS, Comparison

_MISTAKES = 10


def _table(title: str, rows: Sequence[Sequence[str]], *, text_columns: int = 1) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        '  '.join(
            cell.ljust(width) if at < text_columns else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    )
    return '\n'.join([printable(title), *(f'  {line}'.rstrip() for line in lines)])


def _accuracy(comparison: Comparison) -> str:
    rows = [['model', 'split', *METRICS]]
    for model in comparison.models:
        splits = [(str(number), row) for number, row in enumerate(model.by_split, 1)]
        for split, row in (
            [*splits, ('mean', model.mean)] if len(splits) > 1 else [('', model.mean)]
        ):
            rows.append([model.name, split, *(f'{value:.2f}' for value in row)])
    if len(comparison.models) == 2:
        gains = comparison.models[1].mean - comparison.models[0].mean
        rows.append(['gain', '', *(f'{gain:+z.2f}' for gain in gains)])
    if len(comparison.models[0].by_split) == 1:
        rows = [[row[0], *row[2:]] for row in rows]
    return _table(f'Accuracy (%) on {comparison.videos.sum():,} videos', rows)


def _class_rows(comparison: Comparison, chosen: Iterable[int], digits: int) -> list[list[Any]]:
    columns = [(model.name, model.by_class) for model in comparison.models]
    if len(columns) == 2:
        columns.append(('gain', comparison.gains))
    return [
        ['class', 'videos', *(name for name, _ in columns)],
        *(
            [
                comparison.classes[c],
                int(comparison.videos[c]),
                *('' if np.isnan(row[c]) else round(float(row[c]), digits) for _, row in columns),
            ]
            for c in chosen
        ),
    ]


def format_tables(comparison: Comparison, *, top: int = 16) -> str:
    """Accuracy, the classes that changed most, and the last model's commonest mistakes."""
    model, names = comparison.models[-1], comparison.classes
    chosen = comparison.changed_most(top)
    order = 'by gain' if len(comparison.models) == 2 else 'weakest first'
    tables = [
        _accuracy(comparison),
        _table(
            f'Top-1 (%) of {len(chosen)} of {len(names):,} classes, {order}',
            [list(map(str, row)) for row in _class_rows(comparison, chosen, 1)],
        ),
    ]
    if mistakes := model.mistakes()[:_MISTAKES]:
        rows = [[names[true], names[said], str(count)] for (true, said), count in mistakes]
        title = f'Commonest mistakes of {model.name}'
        tables.append(_table(title, [['true', 'predicted', 'videos'], *rows], text_columns=2))
    return '\n\n'.join(tables)


def write_class_table(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    write_csv(path, _class_rows(comparison, range(len(comparison.classes)), 3))


def write_confusion_matrix(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    """The last model's matrix, with a row for each true class."""
    names, counts = comparison.classes, comparison.models[-1].confusion
    rows = (
        [name, *(counts[true, said] for said in range(len(names)))]
        for true, name in enumerate(names)
    )
    write_csv(path, [['true \\ predicted', *names]], rows)


def write_csv(path: str | os.PathLike[str], *parts: Iterable[Sequence[Any]]) -> None:
    def as_text(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(('=', '+', '-', '@'))
        return f"'{cell}" if is_formula else cell

    # Excel reads UTF-8 only after a byte-order mark.
    with (
        atomic_path(path) as partial,
        open(partial, 'w', newline='', encoding='utf-8-sig', errors='replace') as file,
    ):
        for rows in parts:
            csv.writer(file).writerows(map(as_text, row) for row in rows)
