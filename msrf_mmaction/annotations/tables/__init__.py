"""Reading lists and tables of videos as people type them and spreadsheets save them."""

import csv
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

from ...core.errors import InputError
from ...core.files import PathLike
from ..video_files import is_video_name
from .cells import MENTIONS_VIDEO, SEPARATORS, is_blank, split_line
from .headers import Header, column_indices, find_header, heading_key
from .text_files import line_error, read_lines

_MAX_LINES_ABOVE_ROWS = 30
_FOOTERS = ('total', 'grandtotal', 'sum', 'count')
# Does not match a title that ends in a year, or '0,1', which is pandas' default header.
_ENDS_IN_LABEL = re.compile(r'(?!0,1$).*[\s;,|](?!(?:19|20)\d\d$)\d+')
ROLES = ('video', 'label', 'split', 'group')


class Row(NamedTuple):
    """One video's row. A field is empty if the table has no column for it."""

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
    has_bare_labels: bool  # whether a label of several words follows a space, without quotes

    def error(self, line: int, problem: str) -> InputError:
        return line_error(self.path, line, problem)

    def extra_cells(self, row: Row) -> dict[int, str]:
        """Return the non-empty cells to the right of the header or, without one, of the label."""
        width = len(self.headings) or self.columns['label'] + 1
        cells = enumerate(row.cells[width:], width)
        return {at: cell for at, cell in cells if cell and at not in self.ignored}


def _rows_below(header: Header, path: str, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    width = len(header.cells)
    below = (f'{line}\n' for line in lines[header.line :])
    reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True)
    last = header.line
    try:
        for raw in reader:
            number, last = last + 1, header.line + reader.line_num
            cells = [cell.strip() for cell in raw]
            text = lines[number - 1]
            # A full row is not a comment: spreadsheets turn ids that start with a dash into #NAME?.
            is_full = all(cells) and len(cells) == width and not text.startswith('# ')
            if cells == header.cells or not any(cells) or (not is_full and is_blank(text)):
                continue
            if last > number and any(MENTIONS_VIDEO.search(c.partition('\n')[2]) for c in cells):
                raise line_error(path, number, 'a quote opens here and is not closed in this row.')
            has_extra_words = header.separator == ' ' and len(cells) > width
            if header.columns['video'] == 0 and (has_extra_words or not is_video_name(cells[0])):
                # The video's name may contain the separator, or the row may use another separator.
                resplit = split_line(text)
                if header.separator == ' ' and 1 < len(resplit) < width:
                    # Extra words belong to the label, unless an unknown column could hold them.
                    splits = width - len(resplit) if len(header.columns) == width else -1
                    resplit[1:2] = resplit[1].rsplit(maxsplit=splits)
                if is_video_name(resplit[0]):
                    cells = resplit
            yield number, cells
    except csv.Error as error:
        raise line_error(path, last + 1, f'a quote is not closed ({error}).') from error


def _row(line: int, cells: list[str], columns: Mapping[str, int]) -> Row:
    padding = [''] * (max(columns.values()) + 1 - len(cells))
    shared = tuple(map(sys.intern, cells + padding))  # saves memory: labels and times repeat
    return Row(line, shared, *(shared[columns[role]] if role in columns else '' for role in ROLES))


def _looks_like_row(line: str) -> bool:
    return bool(MENTIONS_VIDEO.search(line) or _ENDS_IN_LABEL.fullmatch(line.strip()))


def _has_bare_label(row: Row, line: str) -> bool:
    before = line.rpartition(row.label)[0] if ' ' in row.label else ''
    return before.endswith(' ') and not before.rstrip(' ').endswith(tuple(SEPARATORS))


def read_table(
    path: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
    delimiter: str = ' ',
    read_bytes: Callable[[str], bytes] | None = None,
) -> Table:
    """Read a list of videos: a name and a label on each line, or any columns under a header.

    Args:
        columns: The heading of the 'video' or 'label' column, where it is not a usual one.
        ignore_columns: Columns to leave unread, by heading or by number from 1.
        delimiter: A separator other than spaces, tabs, commas, semicolons and bars.
        read_bytes: Fetches the file, if it may not be on a local disk.
    """
    path, chosen = os.fspath(path), columns or {}
    lines = read_lines(path, read_bytes)
    if delimiter not in f'{SEPARATORS} ':
        lines = [line.replace(delimiter, '\t') for line in lines]
    filled = ((number, line) for number, line in enumerate(lines, 1) if not is_blank(line))
    top = list(islice(filled, _MAX_LINES_ABOVE_ROWS))
    header = find_header(path, top, chosen, ignore_columns)
    for role, heading in chosen.items():
        if not header or role not in header.columns:
            raise InputError(f'{path} has no header with a column {heading!r}.')
    headings = header.cells if header else []
    ignored = column_indices(ignore_columns, headings)
    if header:
        if 'video' not in header.columns:
            raise line_error(path, header.line, "no column names the videos. Call it 'video'.")
        indices, split = header.columns, _rows_below(header, path, lines)
    else:
        indices = {'video': 0, 'label': next(at for at in count(1) if at not in ignored)}
        first = next((at for at, line in top if _looks_like_row(line)), 1)  # skips any titles
        below = enumerate(lines[first - 1 :], first)
        split = ((number, split_line(line)) for number, line in below if not is_blank(line))
    rows = [_row(number, cells, indices) for number, cells in split]
    if rows and heading_key(rows[-1].video or rows[-1].cells[0]) in _FOOTERS:
        rows.pop()
    if not rows:
        raise InputError(f'{path} lists no videos.')
    for row in rows:
        if not row.video:
            raise line_error(path, row.line, 'the row names no video.')
    has_bare_labels = any(_has_bare_label(row, lines[row.line - 1]) for row in rows)
    return Table(path, headings, indices, ignored, rows, has_bare_labels)
