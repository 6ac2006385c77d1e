"""Reading and writing a dataset's list, which has a video and its class numbers on each line."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..core.files import PathLike
from .tables import Row, Table, read_table
from .tables.cells import split_line, whole_number

NO_LABEL = -1  # MMAction2's label for an unlabelled video


class Entry(NamedTuple):
    line: int
    video: str
    labels: tuple[int, ...]
    group: str = ''  # videos of one group stay in one fold of a cross-validation
    times: tuple[float, float] | None = None  # the start and end in seconds; None for all of it


def _class_number(table: Table, line: int, word: str) -> int:
    number = whole_number(word)
    if number is None or number < NO_LABEL:
        problem = f'expected a class number from 0 after the video, not {word!r}.'
        raise table.error(line, f'{problem} `msrf prepare` makes a list from class names.')
    return number


def _times(table: Table, row: Row) -> tuple[float, float] | None:
    # Headings such as Kinetics' time_start say where a clip was cut from, so they are not read.
    columns = [table.columns.get(role) for role in ('start', 'end')]
    if [at and table.headings[at].casefold() for at in columns] != ['start', 'end']:
        return None
    cells = [row.cells[at] for at in columns if at]
    if not any(cells):
        return None
    try:
        start, end = map(float, cells)
    except ValueError:
        start = end = math.nan
    if not 0 <= start < end < math.inf:
        problem = f'expected a start and a later end in seconds, not {cells[0]!r} and {cells[1]!r}.'
        raise table.error(row.line, f'{problem} `msrf prepare` reads other units.')
    return start, end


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
        entries.append(Entry(row.line, row.video, labels, row.group, _times(table, row)))
    return entries


def format_list(videos: Iterable[tuple[str, *tuple[int, ...]]]) -> str:
    """Write MMAction2's `name label` lines, with quotes only where a name would be misread."""
    lines = []
    for name, *labels in videos:
        numbers = [str(label) for label in labels]
        line = ' '.join([name, *numbers])
        if name.startswith('# ') or split_line(line) != [name, *numbers]:
            line = '"{}" {}'.format(name.replace('"', '""'), ' '.join(numbers))
        lines.append(f'{line}\n')
    return ''.join(lines)


def format_csv_list(entries: Sequence[Entry]) -> str:
    """Write a list with groups, and with times if there are any."""
    text = io.StringIO()
    text.write(f'video,label,group{",start,end" * any(entry.times for entry in entries)}\n')
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator='\n')
    for _, video, labels, group, times in entries:
        # The prefix keeps a leading space, and stops a spreadsheet from seeing a formula.
        name = f'./{video}' if re.match(r'[-=+@\s]', video) else video
        writer.writerow([name, ' '.join(map(str, labels)), group, *(times or ())])
    return text.getvalue()
