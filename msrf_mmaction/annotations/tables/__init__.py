"""Reading lists and tables of videos as people type them and spreadsheets save them."""

import csv
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

from ...core.errors import InputError
from ..video_files import is_video_name
from .cells import MENTIONS_VIDEO, SEPARATORS, is_blank, split_line
from .headers import Header, columns_called, find_header, plain
from .text_files import line_error, read_lines

_MAX_LINES_ABOVE_ROWS = 30
_FOOTERS = ('total', 'grandtotal', 'sum', 'count')
# A year ends a title, and '0,1' is the header that pandas gives unnamed columns.
_ENDS_IN_LABEL = re.compile(r'(?!0,1$).*[\s;,|](?!(?:19|20)\d\d$)\d+')
ROLES = ('video', 'label', 'split', 'group')


class Row(NamedTuple):
    """One video. A role that no column has is empty."""

    line: int
    cells: tuple[str, ...]
    video: str
    label: str
    split: str
    group: str


@dataclass(frozen=True)
class Table:
    path: str
    headings: list[str]  # empty without a header
    columns: Mapping[str, int]  # the index of each role's column
    ignored: set[int]
    rows: list[Row]

    def error(self, line: int, problem: str) -> InputError:
        return line_error(self.path, line, problem)

    def surplus(self, row: Row) -> dict[int, str]:
        """Return the filled cells to the right of the header, or without one, of the label."""
        width = len(self.headings) or self.columns['label'] + 1
        cells = enumerate(row.cells[width:], width)
        return {at: cell for at, cell in cells if cell and at not in self.ignored}


def _cells_under(header: Header, path: str, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    width = len(header.cells)
    reader = csv.reader(
        (f'{line}\n' for line in lines[header.line :]),
        delimiter=header.separator,
        skipinitialspace=True,
    )
    last = header.line
    try:
        for raw in reader:
            number, last = last + 1, header.line + reader.line_num
            cells = [cell.strip() for cell in raw]
            text = lines[number - 1]
            # A full row is no comment: a spreadsheet turns ids that start with '-' into #NAME?.
            is_full = all(cells) and len(cells) == width and not text.startswith('# ')
            if cells == header.cells or not any(cells) or (not is_full and is_blank(text)):
                continue
            if last > number and any(MENTIONS_VIDEO.search(c.partition('\n')[2]) for c in cells):
                raise line_error(path, number, 'a quote opens here and swallows the next videos.')
            is_split_well = is_video_name(cells[0]) and (
                header.separator != ' ' or len(cells) <= width
            )
            if header.columns['video'] == 0 and not is_split_well:
                # A name may hold the separator, or the row may use another.
                again = split_line(text)
                if header.separator == ' ' and 1 < len(again) < width:
                    # Spare words are the label's, unless an unknown column may hold several.
                    splits = width - len(again) if len(header.columns) == width else -1
                    again[1:2] = again[1].rsplit(maxsplit=splits)
                if is_video_name(again[0]):
                    cells = again
            yield number, cells
    except csv.Error as error:
        raise line_error(path, last + 1, f'a quote is not closed ({error}).') from error


def _row(line: int, cells: list[str], columns: Mapping[str, int]) -> Row:
    padding = [''] * (max(columns.values()) + 1 - len(cells))
    shared = tuple(map(sys.intern, cells + padding))  # a long table repeats its labels and times
    return Row(line, shared, *(shared[columns[role]] if role in columns else '' for role in ROLES))


def _is_row(line: str) -> bool:
    return bool(MENTIONS_VIDEO.search(line) or _ENDS_IN_LABEL.fullmatch(line.strip()))


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
    delimiter: str = ' ',
) -> Table:
    """Read a list of videos: a name and a label on each line, or any columns under a header.

    Args:
        columns: The heading of the 'video' or 'label' column, where it is not a usual one.
        ignore_columns: Columns to leave unread, by heading or by number from 1.
        delimiter: A separator other than spaces, tabs, commas, semicolons and bars.
    """
    path, chosen = os.fspath(path), columns or {}
    lines = read_lines(path)
    if delimiter not in f'{SEPARATORS} ':
        lines = [line.replace(delimiter, '\t') for line in lines]
    filled = ((number, line) for number, line in enumerate(lines, 1) if not is_blank(line))
    top = list(islice(filled, _MAX_LINES_ABOVE_ROWS))
    header = find_header(path, top, chosen, ignore_columns)
    for role, heading in chosen.items():
        if not header or role not in header.columns:
            raise InputError(f'{path} has no header with a column {heading!r}.')
    headings = header.cells if header else []
    ignored = columns_called(ignore_columns, headings)
    if header:
        if 'video' not in header.columns:
            raise line_error(path, header.line, "no column names the videos. Call it 'video'.")
        indices, split = header.columns, _cells_under(header, path, lines)
    else:
        indices = {'video': 0, 'label': next(at for at in count(1) if at not in ignored)}
        first = next((number for number, line in top if _is_row(line)), 1)  # below any titles
        below = enumerate(lines[first - 1 :], first)
        split = ((number, split_line(line)) for number, line in below if not is_blank(line))
    rows = [_row(number, cells, indices) for number, cells in split]
    if rows and plain(rows[-1].video or rows[-1].cells[0]) in _FOOTERS:
        rows.pop()
    if not rows:
        raise InputError(f'{path} lists no videos.')
    for row in rows:
        if not row.video:
            raise line_error(path, row.line, 'the row names no video.')
    return Table(path, headings, indices, ignored, rows)
