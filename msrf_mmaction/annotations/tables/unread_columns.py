"""Accounting for the columns of a user's table that `msrf prepare` does not read."""

import re
import shlex
from collections import defaultdict
from typing import Literal

from . import ROLES, Table

# Words in headings. `_kind` tries them in this order.
_START_OR_END = re.compile(r'\b(start|begin|end|stop|onset|offset|from|until)(time|frame|sec)?\b')
_OTHER_QUANTITY = re.compile(
    r'\b(fps|(frame|bit)?rate|width|height|size|age|year|date|created|updated|lead time|score'
    r'|confidence|quality|rating|weight|annotator|rater|camera|take|trial|session|fold)\b'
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
_CHARADES_ACTIONS = re.compile(r'(\w+ \d+\.\d+ \d+\.\d+(; ?|$))+')

Kind = Literal['time', 'length', 'number', 'other']


def _is_numeric(cell: str) -> bool:
    """True of 12, 0.5, 1:02, 3s, 2-9 and [0.2, 1.0], but not of s1 or a sentence."""
    words = re.findall(r'[^\W\d_]+', cell.casefold())
    return not cell[:1].isalpha() and _UNITS.issuperset(words)


def _words(heading: str) -> str:
    return ' '.join(re.findall(r'[A-Z]?[a-z]+|[A-Z]+(?![a-z])', heading)).lower()


def _kind(heading: str, cells: list[str]) -> Kind:
    """Judge a column by its heading, or where that says nothing, by its cells."""
    values = {cell for cell in cells if re.search(r'\d', cell)}
    if not values:
        return 'other'
    words = _words(heading)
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
    return 'number' if all(re.fullmatch(r'-?\d+(\.0)?', value) for value in numeric) else 'time'


def _times_among(table: Table, columns: dict[int, list[str]]) -> list[int]:
    """Return the columns that may say when in a video the label applies."""
    kinds = {at: _kind(_heading(table, at), cells) for at, cells in columns.items()}
    if table.headings[:1] in ([''], ['#']) and kinds.get(0) == 'number':
        del kinds[0]  # row numbers, as pandas writes them
    suspects = [at for at, kind in kinds.items() if kind != 'other']
    # One column of whole numbers is no span, unless it is what tells a video's rows apart.
    has_repeats = len({row.video for row in table.rows}) < len(table.rows)
    if 'time' in kinds.values() or (
        'number' in kinds.values() and (len(suspects) > 1 or has_repeats)
    ):
        return suspects
    return []


def _heading(table: Table, index: int) -> str:
    return table.headings[index] if index < len(table.headings) else ''


def _names(table: Table, indices: list[int]) -> str:
    names = (repr(text) if (text := _heading(table, at)) else str(at + 1) for at in indices)
    return f'column{"s" * (len(indices) > 1)} {", ".join(names)}'


def _option(table: Table, indices: list[int]) -> str:
    names = (_heading(table, at) or str(at + 1) for at in indices)
    return f'--ignore-columns {shlex.join(names)}'


def _refuse_surplus(table: Table) -> None:
    rows = [row for row in table.rows if table.surplus(row)]
    if rows:
        indices = sorted({at for row in rows for at in table.surplus(row)})
        cells = rows[0].cells
        first_text = next((at for at, cell in enumerate(cells) if at and not _is_numeric(cell)), 0)
        if not table.headings and first_text > 2:  # a start and an end stand before the label
            indices = sorted({1, *indices} - {first_text})
        text = ' '.join(cell for at, cell in enumerate(cells) if at in indices)
        raise table.error(
            rows[0].line,
            f'{text!r} is under no heading, in '
            f'{_names(table, indices)}, and may be times or further labels. A video takes one '
            'label, for its whole length. If this is part of a name, put the name in double '
            'quotes. Otherwise name the columns in a header, or leave them unread with '
            f'{_option(table, indices)}',
        )


def _refuse_times_as_labels(table: Table) -> None:
    """The only column beside the videos is taken for the labels, whatever its heading."""
    heading = _heading(table, table.columns['label']) if 'label' in table.columns else ''
    if any(pattern.search(_words(heading)) for pattern in (_START_OR_END, _TIME)) and all(
        _is_numeric(row.label) for row in table.rows if row.label
    ):
        raise table.error(
            table.rows[0].line, f"{heading!r} may hold times. If it holds labels, call it 'label'."
        )


def check_unread_columns(table: Table) -> list[str]:
    """Stop if an unread column may change what the labels mean. Return a note on any others."""
    skipped = table.ignored | {table.columns.get(role) for role in ROLES}
    columns = defaultdict(list)
    for row in table.rows:
        for at, cell in enumerate(row.cells):
            if cell and at not in table.ignored and _CHARADES_ACTIONS.fullmatch(cell):
                raise table.error(
                    row.line,
                    f'{cell!r} gives actions with start and end times, as Charades does, and '
                    'that format is not supported. Give one label for each whole video.',
                )
            if cell and at not in skipped:
                columns[at].append(cell)
    _refuse_surplus(table)
    _refuse_times_as_labels(table)
    unread = dict(sorted(columns.items()))
    line = table.rows[0].line
    if times := _times_among(table, unread):
        raise table.error(
            line,
            f'{_names(table, times)} may hold times, but a label applies to a whole video. If the '
            f'videos are cut to those times already, or these are not times, add '
            f'{_option(table, times)}',
        )
    if labels := [at for at in unread if _FURTHER_LABEL.fullmatch(_heading(table, at))]:
        raise table.error(
            line,
            f'{_names(table, labels)} may hold further labels, but a video takes one label. To '
            f'leave this unread, add {_option(table, labels)}',
        )
    return [f'{table.path}: did not read {_names(table, list(unread))}.'] if unread else []
