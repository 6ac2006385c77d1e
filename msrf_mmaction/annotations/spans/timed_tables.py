"""Reading tables with a header: the user's own, and those of BORIS, ELAN, EPIC and Charades."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ..official import is_kinetics
from ..tables import Row, Table, read_table
from ..tables.cells import SEPARATORS, is_blank, split_cells
from ..tables.headers import column_indices, find_header, heading_key
from ..tables.text_files import line_error
from ..tables.unread_columns import check_unread_columns
from .boris import correct_boris_spans
from .record import Span, ending_by
from .time_columns import TimeColumn, start_and_end, time_columns
from .times import Clock

# Headings that only tables of times use. The usual ones of any table come first.
_MORE_HEADINGS = {
    'video': ('mediafilename', 'mediafile', 'recording', 'recordingid', 'media', 'movie', 'source'),
    'label': ('behavior', 'behaviour', 'verb', 'event', 'eventtype', 'actions', 'annotation'),
}
_MAX_LINES_ABOVE_HEADER = 30
_SPANS_TO_CHECK_UNIT = 50
_CHARADES_ACTION = re.compile(r'(\w+) (\d+\.\d+) (\d+\.\d+)')


class TableOptions(NamedTuple):
    clock: Clock
    columns: Mapping[str, str]
    ignore_columns: Sequence[str]


def _read_table(
    name: str, lines: list[str], columns: Mapping[str, str], options: TableOptions
) -> Table:
    data = '\n'.join(lines).encode(errors='replace')
    ignored = options.ignore_columns
    return read_table(name, columns=columns, ignore_columns=ignored, read_bytes=lambda _: data)


def _header_with_times(lines: list[str], ignored: Sequence[str]) -> tuple[int, list[str]] | None:
    """Return the header's line number and headings. An ignored column's heading is empty."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if not is_blank(line))
    for number, line in islice(filled, _MAX_LINES_ABOVE_HEADER):
        for separator in SEPARATORS + ' ':
            cells = split_cells(line.strip(' '), separator)
            skipped = column_indices(ignored, cells)
            headings = ['' if at in skipped else cell for at, cell in enumerate(cells)]
            is_title = separator == ' ' and not {'video', 'label'} <= set(map(heading_key, cells))
            is_charades = {'id', 'actions'} <= set(map(heading_key, headings))
            if is_charades or (start_and_end(headings) and not is_title):
                return number, headings
    return None


def _named_columns(
    name: str, line: int, headings: list[str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """Return the headings of the video's column and the label's, where the table has them."""
    header = find_header(name, [(line, '\t'.join(headings))], chosen, ())
    usual = {role: headings[at] for role, at in header.columns.items()} if header else {}
    by_key, columns = {heading_key(heading): heading for heading in headings}, {}
    for role, keys in _MORE_HEADINGS.items():
        found = [usual[role]] if role in usual else []
        more = [by_key[key] for key in keys if key in by_key]
        # 'id' and 'name' may belong to the event, so they are the last choice.
        found = more + found if heading_key(usual.get(role, '')) in ('id', 'name') else found + more
        if found:
            columns[role] = found[0]
    return columns | dict(chosen)


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ''


def _unescaped(text: str) -> str:
    """Remove the apostrophe with which `write_csv` keeps text from running as a formula."""
    return re.sub(r"^'(?=\s*[=+\-@])", '', text)


def _untimed_span(table: Table, row: Row) -> Span:
    video, label = _unescaped(row.video).removesuffix('.eaf'), _unescaped(row.label) or None
    return Span(f'{table.path}, line {row.line}', video, label, group=row.group, split=row.split)


def _charades_spans(table: Table) -> Iterator[Span]:
    lengths = [column.at for column in time_columns(table.headings) if column.role == 'duration']
    for row in table.rows:
        span = _untimed_span(table, row)._replace(label=None)
        length = _cell(row, lengths[0]) if lengths else ''
        if not row.label:
            yield span
        for action in filter(None, map(str.strip, row.label.split(';'))):
            if not (match := _CHARADES_ACTION.fullmatch(action)):
                raise span.error(f"expected a class and two times, as in 'c077 1.2 8.0': {action}")
            timed = span._replace(label=match[1], start=float(match[2]), end=float(match[3]))
            yield ending_by(timed, float(length)) if re.fullmatch(r'\d+\.?\d*', length) else timed


def _timed(span: Span, row: Row, start: TimeColumn, end: TimeColumn, clock: Clock) -> Span:
    first, last = _cell(row, start.at), _cell(row, end.at)
    if not first or not last:
        raise span.error(f'{span.label!r} needs both a start and an end.')
    begins = clock.seconds(span, first, start.unit or end.unit)
    if end.role == 'duration':
        return span._replace(start=begins, end=begins + clock.seconds(span, last, end.unit))
    return span._replace(start=begins, end=clock.seconds(span, last, end.unit, is_end=True))


def _check_seconds(spans: list[Span], clock: Clock) -> None:
    """Stop if numbers that were taken for seconds mostly lie far beyond the ends of the videos."""
    timed = [span for span in spans if span.end]
    sample = timed[:: len(timed) // _SPANS_TO_CHECK_UNIT + 1]
    known = [(span, seconds) for span in sample if (seconds := clock.duration(span.video))]
    late = [(span, seconds) for span, seconds in known if (span.end or 0) > 1.5 * seconds + 1]
    if len(late) > len(known) / 2:
        span, seconds = late[0]
        raise span.error(
            f'the end is {span.end:g}, but {span.video} lasts {seconds:.1f} s, so the times may '
            'not be seconds. Give their unit with --time-unit frames or --time-unit milliseconds.'
        )


def _tiers(name: str, line: int, headings: list[str]) -> list[int]:
    """Return the columns of labels in ELAN's export, which has one for each tier."""
    times = time_columns(headings)
    if not any(heading.startswith('Begin Time - ') for heading in headings):
        raise line_error(name, line, "no column is called 'label'. Choose one with --label-column.")
    others = {column.at for column in times} | column_indices(['File', 'File Path'], headings)
    return [at for at, heading in enumerate(headings) if heading and at not in others]


def read_timed_table(name: str, lines: list[str], options: TableOptions) -> list[Span] | None:
    """Read a table whose header has a start and an end. Return None for any other."""
    if not (header := _header_with_times(lines, options.ignore_columns)):
        return None
    line, headings = header
    columns = _named_columns(name, line, headings, options.columns)
    if not (times := start_and_end(headings)):
        table = _read_table(name, lines, columns, options)
        is_charades = any(_CHARADES_ACTION.match(row.label) for row in table.rows)
        return list(_charades_spans(table)) if is_charades else None
    start, end = times
    # A table without a column of videos is named after its video. Each of its rows has a start.
    table = _read_table(name, lines, {'video': headings[start.at]} | columns, options)
    starts = [_cell(row, start.at) for row in table.rows]
    has_labels = any(row.label for row in table.rows)
    if is_kinetics(table) or (has_labels and not re.search(r'\d', ''.join(starts))):
        return None
    tiers = [] if 'label' in columns else _tiers(name, line, headings)
    spans = []
    for row, start_text in zip(table.rows, starts, strict=True):
        span = _untimed_span(table, row)
        if 'video' not in columns:
            span = span._replace(video=Path(name).stem)
        labels = [_cell(row, at) for at in tiers] or [span.label or '']
        timed = [span._replace(label=label) for label in labels if label]
        if not timed and re.search('[1-9]', start_text + _cell(row, end.at)) and not tiers:
            raise span.error('this span has no label. Add one, or clear its start and end.')
        spans += [_timed(each, row, start, end, options.clock) for each in timed] or [span]
    if 'behaviortype' in map(heading_key, headings):
        return correct_boris_spans(spans, table, options.clock)
    if not (options.clock.unit or end.unit or ':' in ''.join(starts)):
        _check_seconds(spans, options.clock)
    return spans


def read_rows(name: str, rows: Iterable[Iterable[object]], options: TableOptions) -> list[Span]:
    """Read a sheet or a JSON list as the table that it would be, with or without times."""
    text = io.StringIO()
    csv.writer(text).writerows([' '.join(str(cell).split()) for cell in row] for row in rows)
    lines = text.getvalue().splitlines()
    if spans := read_timed_table(name, lines, options):
        return spans
    table = _read_table(name, lines, options.columns, options)
    check_unread_columns(table)
    if not any(row.label for row in table.rows):
        raise InputError(f'{name} has no labels. Name their column with --label-column.')
    return [_untimed_span(table, row) for row in table.rows]
