"""Reading and writing a dataset's list, which has a video and its class numbers on each line."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..core.files import PathLike
from .tables import Table, read_table
from .tables.cells import split_line, whole_number

NO_LABEL = -1  # MMAction2's label for an unlabelled video


class Entry(NamedTuple):
    line: int
    video: str
    labels: tuple[int, ...]


def _class_number(table: Table, line: int, word: str) -> int:
    number = whole_number(word)
    if number is None or number < NO_LABEL:
        problem = f'expected a class number from 0 after the video, not {word!r}.'
        raise table.error(line, f'{problem} `msrf prepare` makes a list from class names.')
    return number


def read_list(
    path: PathLike,
    *,
    multi_class: bool = False,
    delimiter: str = ' ',
    read_bytes: Callable[[str], bytes] | None = None,
) -> list[Entry]:
    """Read the videos and their class numbers. Only `multi_class` allows several for a video."""
    table = read_table(path, delimiter=delimiter, read_bytes=read_bytes)
    entries = []
    for row in table.rows:
        words = re.findall(r'[^\s;,|]+', ' '.join((row.label, *table.extra_cells(row).values())))
        numbers = (_class_number(table, row.line, word) for word in words)
        labels = tuple(number for number in numbers if number != NO_LABEL)
        if len(labels) > 1 and not multi_class:
            problem = f'{row.video} is followed by {len(labels)} numbers. Give it one label,'
            advice = "name the columns ('video', 'label') in a header, or set multi_class=True."
            raise table.error(row.line, f'{problem} {advice}')
        if row.split != table.rows[0].split:
            problem = f'the list mixes the splits {table.rows[0].split!r} and {row.split!r}.'
            raise table.error(row.line, f'{problem} `msrf prepare` makes a list of each.')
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
