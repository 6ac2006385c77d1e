"""The list that a dataset reads: a video and its class numbers on each line."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from .tables import Table, read_table
from .tables.cells import split_line, whole_number

NO_LABEL = -1  # MMAction2's mark for a video without one


class Entry(NamedTuple):
    line: int
    video: str
    labels: tuple[int, ...]


def _numbers(table: Table, line: int, cells: Iterable[str]) -> tuple[int, ...]:
    numbers = []
    for word in re.findall(r'[^\s;,|]+', ' '.join(cells)):
        number = whole_number(word)
        if number is None or number < NO_LABEL:
            raise table.error(
                line,
                f'expected a class number from 0 after the video, not {word!r}. '
                '`msrf prepare` makes a list from a table of class names.',
            )
        if number != NO_LABEL:
            numbers.append(number)
    return tuple(numbers)


def read_list(
    path: str | os.PathLike[str], *, multi_class: bool = False, delimiter: str = ' '
) -> list[Entry]:
    """Read the videos and their class numbers: one or none each, or any number if `multi_class`."""
    table = read_table(path, delimiter=delimiter)
    entries = []
    for row in table.rows:
        labels = _numbers(table, row.line, (row.label, *table.surplus(row).values()))
        if len(labels) > 1 and not multi_class:
            raise table.error(
                row.line,
                f'{row.video} is followed by {len(labels)} numbers. Give it one label, name the '
                "columns ('video', 'label') in a header, or set multi_class=True.",
            )
        if row.split != table.rows[0].split:
            raise table.error(
                row.line,
                f'the list mixes the splits {table.rows[0].split!r} and {row.split!r}. '
                '`msrf prepare` makes a list of each.',
            )
        entries.append(Entry(row.line, row.video, labels))
    return entries


def format_list(videos: Iterable[tuple[str, int]]) -> str:
    """Write MMAction2's `name label` lines, with quotes only where a name would be misread."""
    lines = []
    for name, label in videos:
        line = f'{name} {label}'
        if name.startswith('# ') or split_line(line) != [name, str(label)]:
            line = '"{}" {}'.format(name.replace('"', '""'), label)
        lines.append(f'{line}\n')
    return ''.join(lines)
