"""Checking that the columns which `msrf prepare` does not read hold no times or further labels."""

import re
import shlex
from collections import defaultdict
from typing import Literal

from ...core.errors import InputError
from ..label_maps import words_in
from . import ROLES, Table
from .cells import whole_number

# Patterns for the words of a heading, in the order in which `_kind` tries them.
_START_OR_END = re.compile(r'\b(start|begin|end|stop|onset|offset|from|until)(time|frame|sec)?\b')
_OTHER_QUANTITY = re.compile(
    r'\b(fps|(frame|bit)?rate|width|height|size|age|year|date|created|updated|lead time|score'
    r'|confidence|quality|rating|weight|annotator|rater|camera|view|room|take|trial|session|fold)\b'
)
_LENGTH = re.compile(r'\b(duration|length|frames|frame count)\b')
_TIME = re.compile(r'\b(t|time|timestamp|timecode|sec|second|ms|minute|frame)s?\b')
_IDENTIFIER = re.compile(r'\b(id|index|idx|no|nr|number|row|unnamed)\b')
_FURTHER_LABEL = re.compile(r'(label|class|action|activity|category|tag)[\W_]*\d+', re.IGNORECASE)

_UNITS = {'s', 'sec', 'secs', 'seconds', 'ms', 'm', 'min', 'h', 'f', 'frames', 'to', 'e'}
_DATE = re.compile(r'(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)')
_RANGE = re.compile(r'\d ?[-\u2013; ] ?\d|\[')
_TIME_IN_TEXT = re.compile(r'\d:\d\d|\d to \d')
_JSON_SPAN = re.compile(r'["\'](start|segment)["\']\s*:')

# A 'length' or a 'number' is harmless alone, but may form a time span with another column.
Kind = Literal['time', 'length', 'number', 'other']


def _is_numeric(cell: str) -> bool:
    """True for 12, 0.5, 1:02, 3s, 2-9 and [0.2, 1.0], but not for s1 or a sentence."""
    words = re.findall(r'[^\W\d_]+', cell.casefold())
    return not cell[:1].isalpha() and _UNITS.issuperset(words)


def _kind(heading: str, cells: list[str]) -> Kind:
    """Classify a column by its heading or, if the heading is unknown, by its cells."""
    values = {cell for cell in cells if re.search(r'\d', cell)}
    if not values:
        return 'other'
    words = ' '.join(words_in(heading))
    if _START_OR_END.search(words) or any(map(_JSON_SPAN.search, values)):
        return 'time'
    if _OTHER_QUANTITY.search(words):
        return 'other'
    if _LENGTH.search(words):
        return 'time' if any(map(_RANGE.search, values)) else 'length'
    if _TIME.search(words):
        return 'time'
    if all(map(_DATE.match, values)):
        return 'number' if any(':' in value for value in values) else 'other'
    numeric = [value for value in values if _is_numeric(value) or _TIME_IN_TEXT.search(value)]
    if _IDENTIFIER.search(words) or len(numeric) < len(values) / 2:
        return 'other'
    # Row numbers, flags and codes count from 0 or 1 without gaps. Other numbers may be times.
    numbers = set(map(whole_number, numeric))
    counts_up = any(numbers == set(range(first, first + len(numbers))) for first in (0, 1))
    return 'number' if counts_up else 'time'


def _time_columns(table: Table, columns: dict[int, list[str]]) -> list[int]:
    """Return the columns that may say when in a video the label applies."""
    kinds = {at: _kind(_heading(table, at), cells) for at, cells in columns.items()}
    if table.headings[:1] in ([''], ['#']) and None not in map(whole_number, columns.get(0, ())):
        kinds.pop(0, None)  # row numbers, as pandas writes them
    suspects = [at for at, kind in kinds.items() if kind != 'other']
    has_repeated_videos = len({row.video for row in table.rows}) < len(table.rows)
    may_be_spans = 'number' in kinds.values() and (len(suspects) > 1 or has_repeated_videos)
    return suspects if may_be_spans or 'time' in kinds.values() else []


def _heading(table: Table, index: int) -> str:
    return table.headings[index] if index < len(table.headings) else ''


def _names(table: Table, indices: list[int]) -> str:
    names = (repr(text) if (text := _heading(table, at)) else str(at + 1) for at in indices)
    return f'column{"s" * (len(indices) > 1)} {", ".join(names)}'


def _column_error(table: Table, indices: list[int], problem: str, line: int = 0) -> InputError:
    """Name the columns and their problem, and end with the option that ignores them."""
    option = f'--ignore-columns {shlex.join(_heading(table, at) or str(at + 1) for at in indices)}'
    return table.error(line or table.rows[0].line, f'{_names(table, indices)} {problem} {option}')


def _refuse_extra_cells(table: Table) -> None:
    if not (rows := [row for row in table.rows if table.extra_cells(row)]):
        return
    indices = sorted({at for row in rows for at in table.extra_cells(row)})
    cells = rows[0].cells
    first_text = next((at for at, cell in enumerate(cells) if at and not _is_numeric(cell)), 0)
    if not table.headings and first_text > 2:  # a start and an end come before the label
        indices = sorted({1, *indices} - {first_text})
    text = ' '.join(cell for at, cell in enumerate(cells) if at in indices)
    problem = (
        f'may hold times or further labels: {text!r} is under no heading. If this is part of a '
        'name, put the name in double quotes. Join several labels with |. Otherwise name the '
        'columns in a header, or leave them unread with'
    )
    raise _column_error(table, indices, problem, rows[0].line)


def _refuse_times_as_labels(table: Table) -> None:
    """Check the label column, which in a table of two columns may have any heading."""
    heading = _heading(table, table.columns['label']) if 'label' in table.columns else ''
    words = ' '.join(words_in(heading))
    is_time = _START_OR_END.search(words) or _TIME.search(words)
    if is_time and all(_is_numeric(row.label) for row in table.rows if row.label):
        problem = f"{heading!r} may hold times. If it holds labels, call it 'label'."
        raise table.error(table.rows[0].line, problem)


def _refuse_one_hot(table: Table, columns: dict[int, list[str]]) -> None:
    flags = [at for at in sorted(columns) if set(map(whole_number, columns[at])) <= {0, 1}]
    if 'label' not in table.columns and len(flags) > 1:
        problem = (
            f'{_names(table, flags)} seem to mark classes with 0 and 1. Give the names of each '
            "video's classes in one column called 'label', and join several with |."
        )
        raise table.error(table.rows[0].line, problem)


def check_unread_columns(table: Table) -> list[str]:
    """Raise if an unread column may change what the labels mean. Return a note on the others."""
    skipped = table.ignored | {table.columns.get(role) for role in ROLES}
    unread = defaultdict(list)
    for row in table.rows:
        for at, cell in enumerate(row.cells):
            if cell and at not in skipped:
                unread[at].append(cell)
    _refuse_extra_cells(table)
    _refuse_times_as_labels(table)
    _refuse_one_hot(table, unread)
    if times := sorted(_time_columns(table, unread)):
        problem = (
            "may hold times. To train on those parts of the videos, call the columns 'start' and "
            "'end'. If the videos are already cut to those times, or these are not times, add"
        )
        raise _column_error(table, times, problem)
    if labels := [at for at in sorted(unread) if _FURTHER_LABEL.fullmatch(_heading(table, at))]:
        problem = 'may hold further labels. Join them to the label with |, or ignore them with'
        raise _column_error(table, labels, problem)
    return [f'{table.path}: did not read {_names(table, sorted(unread))}.'] if unread else []
