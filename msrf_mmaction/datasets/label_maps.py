"""Class names: how they are compared, numbered and stored."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from itertools import takewhile

from ..errors import InputError
from .tables import (
    is_blank,
    is_label_heading,
    line_error,
    most_cells,
    read_lines,
    unquoted,
    whole_number,
)

MAX_CLASSES = 100_000
_TITLE_LINES = 3  # further down, 'class' or 'name' is a class
_OTHER_COLUMNS = (
    'expected a class name and at most its number. Remove the other columns, and put quotes '
    'around a name that holds the separator.'
)
_NUMBERED = (
    r'"?(?P<number>\d{1,9})(\.00?(?="?[\t,;|]))?"?[\s,;|:.)]+(?P<name>.+)',
    r'(?P<name>.+?)\s*[\t,;|:]\s*"?(?P<number>\d{1,9})(\.00?)?"?',
)


def class_key(name: str) -> str:
    """'Jump rope', 'jump_rope' and 'JUMP  ROPE' are one class, as are 3, 03 and 3.0."""
    number = whole_number(name)
    if number is not None:
        return str(number)
    words = unicodedata.normalize('NFKC', name).replace('_', ' ').casefold().split()
    return ' '.join(words).removesuffix('.')


def classes_among(labels: Iterable[str]) -> list[str]:
    """Return each class in its commonest spelling: numbers by value, then names alphabetically."""
    spellings: dict[str, str] = {}
    for label, _ in sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])):
        spellings.setdefault(
            class_key(label), unicodedata.normalize('NFC', ' '.join(label.split()))
        )
    numbers = sorted((key for key in spellings if whole_number(key) is not None), key=int)
    return [*numbers, *(spellings[key] for key in sorted(spellings.keys() - set(numbers)))]


def format_label_map(classes: Iterable[str]) -> str:
    return ''.join(f'{name}\n' for name in classes)


def _refuse_more_columns(path: str | os.PathLike[str], lines: dict[int, str]) -> None:
    """A third column would become part of each name. A few names may hold commas of their own."""
    wide = {at: cells for at, line in lines.items() if len(cells := most_cells(line)) > 2}
    numbered = [cells for cells in wide.values() if any(whole_number(c) is not None for c in cells)]
    top = wide.get(min(lines, default=0), ())
    is_header = any(is_label_heading(cell) or cell.casefold() in ('id', 'name') for cell in top)
    if is_header or len(numbered) > max(1, len(lines) / 2):
        raise line_error(path, min(wide), _OTHER_COLUMNS)


def _numbered(path: str | os.PathLike[str], lines: dict[int, str]) -> list[tuple[int, int, str]]:
    """Return each class's line, number and name."""
    for form in _NUMBERED:
        found = {at: match for at, line in lines.items() if (match := re.fullmatch(form, line))}
        # Names such as '3 point shot' look numbered too, but are few.
        if len(found) > max(1, len(lines) / 2):
            first = min(found)
            if odd := [at for at in lines if at > first and at not in found]:
                raise line_error(path, odd[0], 'expected a number and a class name, as above.')
            return [(at, int(match['number']), match['name']) for at, match in found.items()]
    return _in_order(path, lines)


def _is_header(text: str) -> bool:
    return is_label_heading(text) or class_key(text) == 'name'


def _in_order(
    path: str | os.PathLike[str], lines: dict[int, str], names: Container[int] = ()
) -> list[tuple[int, int, str]]:
    rows = list(lines.items())
    top = list(takewhile(lambda row: row[0] not in names, rows[: _TITLE_LINES + 1]))
    for at, text in top:
        if len(cells := most_cells(text)) > 1 and any(map(_is_header, cells)):
            raise line_error(path, at, _OTHER_COLUMNS)
    headers = [n for n, (_, text) in enumerate(top, 1) if _is_header(unquoted(text))]
    del rows[: max(headers, default=0)]
    return [(at, number, name) for number, (at, name) in enumerate(rows)]


def read_label_map(path: str | os.PathLike[str], known: Iterable[str] = ()) -> dict[int, str]:
    """Read a class name on each line, counted from 0 unless each has its number beside it.

    Args:
        known: Classes that exist. A line such as '01 jump' or '#1 fan' that is one of them is
            that name, whatever else it looks like.
    """
    keys, raw = set(map(class_key, known)) - {''}, dict(enumerate(read_lines(path), 1))
    literal = {at: line.strip() for at, line in raw.items() if class_key(line) in keys}
    lines = {
        at: literal.get(at) or line.strip(',;\t ')
        for at, line in raw.items()
        if at in literal or not is_blank(line)
    }
    _refuse_more_columns(path, {at: line for at, line in lines.items() if at not in literal})
    entries = _in_order(path, lines, literal) if literal else _numbered(path, lines)
    if not 1 <= len(entries) <= MAX_CLASSES:
        raise InputError(f'{path} must name from 1 to {MAX_CLASSES:,} classes, one on each line.')
    names: dict[int, str] = {}
    seen = set()
    for number, label, text in entries:
        name = literal.get(number) or unquoted(text)
        if label in names or class_key(name) in seen:
            raise line_error(path, number, f'the class {name!r}, or its number, came before.')
        names[label] = name
        seen.add(class_key(name))
    if min(names) > 1 or max(names) - min(names) >= len(names):
        raise InputError(f'{path}: the class numbers must count from 0 or 1, without gaps.')
    return dict(sorted(names.items()))
