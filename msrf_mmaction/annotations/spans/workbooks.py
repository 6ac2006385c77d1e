"""Reading Excel workbooks."""

import datetime
import warnings
from pathlib import Path
from typing import Any

from ...core.errors import InputError, short_message
from .record import Span
from .time_columns import start_and_end
from .timed_tables import TableOptions, read_rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return '' if value is None else str(value)
    # Excel takes a typed 1:30 for an hour and a half, and shows it without seconds.
    seconds = value.total_seconds() / (1 if 's' in cell.number_format.lower() else 60)
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f'{minutes}:{milliseconds / 1000:06.3f}'


def read_workbook(path: Path, options: TableOptions) -> list[Span]:
    """Read every visible sheet that has times or, if none has, the first sheet."""
    import openpyxl  # slow to import; it parses with defusedxml

    try:
        with path.open('rb') as file, warnings.catch_warnings(action='ignore'):
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size
                if sheet.sheet_state == 'visible':
                    sheets[sheet.title] = [[_text(cell) for cell in row] for row in sheet.rows]
    except Exception as error:  # openpyxl passes on the errors of zipfile and of the XML parser
        raise InputError(f'{path} is not a readable workbook: {short_message(error)}') from error
    tables = {f'{path} ({title})': rows for title, rows in sheets.items() if any(map(any, rows))}
    timed = [name for name, rows in tables.items() if any(map(start_and_end, rows[:30]))]
    names = timed or list(tables)[:1]
    return [span for name in names for span in read_rows(name, tables[name], options)]
