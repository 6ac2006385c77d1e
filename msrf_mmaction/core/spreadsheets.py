"""Writing CSV files that are safe to open in a spreadsheet program."""

import csv
from collections.abc import Iterable
from typing import Any

from .atomic import atomic_path
from .files import PathLike


def write_csv(path: PathLike, rows: Iterable[Iterable[Any]]) -> None:
    """Write rows atomically. Text that would run as a formula gets a leading apostrophe."""

    def escaped(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(('=', '+', '-', '@'))
        return f"'{cell}" if is_formula else cell

    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    with (
        atomic_path(path) as partial,
        open(partial, 'w', newline='', encoding='utf-8-sig', errors='replace') as file,
    ):
        csv.writer(file).writerows(map(escaped, row) for row in rows)
