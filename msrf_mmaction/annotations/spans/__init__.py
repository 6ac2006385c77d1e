"""Reading annotations that say when in a video each action happens."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from ...core.errors import InputError
from ...core.files import PathLike
from ..tables.text_files import read_lines
from .headerless import read_headerless
from .json_files import is_json, read_json
from .record import FrameTimes, Span, are_whole_clips
from .timed_tables import TableOptions, read_timed_table
from .times import TIME_UNITS, Clock
from .workbooks import read_workbook
from .xml_files import read_xml

__all__ = ['TIME_UNITS', 'FrameTimes', 'Span', 'are_whole_clips', 'read_spans']


def _read(path: Path, options: TableOptions) -> list[Span] | None:
    try:
        with path.open('rb') as file:
            start = file.read(1000).replace(b'\0', b'').lstrip(b'\xef\xbb\xbf\xff\xfe \t\r\n')
    except OSError as error:
        raise InputError(f'{path} cannot be read: {error.strerror or error}.') from error
    if path.suffix.lower() in ('.xlsx', '.xlsm'):
        return read_workbook(path, options)
    if path.suffix.lower() in ('.eaf', '.xml') or start.startswith(b'<?xml'):
        return read_xml(path)
    if is_json(path, start):
        return read_json(path, options)
    lines = read_lines(path)
    return read_timed_table(str(path), lines, options) or read_headerless(path, lines, options)


def _check_times(span: Span) -> None:
    if span.start is None or span.end is None:
        return
    if not math.isfinite(span.start + span.end) or span.start < 0:
        raise span.error(f'{span.start:g} s to {span.end:g} s is not a time in a video.')
    if span.end <= span.start:
        raise span.error(f'the end, {span.end:g} s, must be after the start, {span.start:g} s.')


def read_spans(
    path: PathLike,
    frame_times: FrameTimes,
    *,
    time_unit: str | None = None,
    frame_rate: float | None = None,
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
) -> list[Span] | None:
    """Read a table or a labelling tool's export. Return None for a table that holds no times.

    A JSON file or workbook of whole clips gives spans without times: see `are_whole_clips`.

    Args:
        frame_times: Called only to convert frame numbers, or to settle an unclear unit.
        time_unit: `--time-unit`, one of `TIME_UNITS`: the unit of plain numbers in a table.
        frame_rate: `--frame-rate`: the rate at which frames were counted, if not the video's own.
        columns: The heading of the 'video' or 'label' column, where it is not a usual one.
        ignore_columns: Columns to leave unread, by heading or by number from 1.
    """
    clock = Clock(lru_cache(1)(frame_times), time_unit, frame_rate)
    spans = _read(Path(path), TableOptions(clock, columns or {}, ignore_columns))
    if spans == []:
        raise InputError(f'{path} holds no annotations.')
    for span in spans or ():
        _check_times(span)
    return spans
