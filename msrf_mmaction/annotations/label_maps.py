"""Class names: how they are compared, numbered and stored."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from ..core.errors import InputError
from ..core.files import PathLike
from .tables.cells import SEPARATORS, is_blank, split_cells, whole_number
from .tables.headers import is_label_heading
from .tables.text_files import line_error, read_lines

MAX_CLASSES = 100_000
_TITLE_LINES = 3  # further down, 'class' or 'name' is a class
_OTHER_COLUMNS = (
    'expected a class name and at most its number. Remove the other columns, and put quotes '
    'around a name that holds the separator.'
)
_NUMBER_THEM = "put each class's number before its name, as in '1 walk'."
_NUMBERED = (
    r'"?(?P<number>\d{1,9})(\.00?(?="?[\t,;|]))?"?[\s,;|:.)]+(?P<name>.+)',
    r'(?P<name>.+?)\s*[\t,;|:]\s*"?(?P<number>\d{1,9})(\.00?)?"?',
)


def class_key(name: str) -> str:
    """Normalise a class name, so that 'Jump rope' equals 'jump_rope', and 3 equals 03 and 3.0."""
    number = whole_number(name)
    if number is not None:
        return str(number)
    words = unicodedata.normalize('NFKC', name).replace('_', ' ').casefold().split()
    return ' '.join(words).removesuffix('.')


def words_in(name: str) -> list[str]:
    """Return the lower-case words of a name such as 'SwipeLeft' or 'start_frame'."""
    return [word.lower() for word in re.findall(r'[A-Z]?[a-z]+|[A-Z]+(?![a-z])', name)]


def classes_among(labels: Iterable[str]) -> list[str]:
    """Return each class in its commonest spelling: numbers by value, then names alphabetically."""
    spellings: dict[str, str] = {}
    for label, _ in sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])):
        tidy = unicodedata.normalize('NFC', ' '.join(label.split()))
        spellings.setdefault(class_key(label), tidy)
    numbers = sorted((key for key in spellings if whole_number(key) is not None), key=int)
    return [*numbers, *(spellings[key] for key in sorted(spellings.keys() - set(numbers)))]


def _most_cells(line: str) -> list[str]:
    """Split a line at whichever separator gives the most cells."""
    return max((split_cells(line, separator) for separator in SEPARATORS), key=len)


def _unquoted(text: str) -> str:
    return ' '.join(split_cells(text, '\t'))


def _refuse_more_columns(path: PathLike, lines: dict[int, str]) -> None:
    """Reject a third column, which would become part of the names. Allow commas in a few names."""
    wide = {at: cells for at, line in lines.items() if len(cells := _most_cells(line)) > 2}
    numbered = [cells for cells in wide.values() if any(whole_number(c) is not None for c in cells)]
    top = wide.get(min(lines, default=0), ())
    is_header = any(is_label_heading(cell) or cell.casefold() in ('id', 'name') for cell in top)
    if is_header or len(numbered) > max(1, len(lines) / 2):
        raise line_error(path, min(wide), _OTHER_COLUMNS)


def _numbered_lines(path: PathLike, lines: dict[int, str]) -> list[tuple[int, int, str]]:
    """Return each class's line, number and name, or nothing if the lines are not numbered."""
    for form in _NUMBERED:
        found = {at: match for at, line in lines.items() if (match := re.fullmatch(form, line))}
        # Names such as '3 point shot' look numbered too, but are few.
        if len(found) > max(1, len(lines) / 2):
            first = min(found)
            if odd := [at for at in lines if at > first and at not in found]:
                raise line_error(path, odd[0], 'expected a number and a class name, as above.')
            return [(at, int(match['number']), match['name']) for at, match in found.items()]
    return []


def _is_header(text: str) -> bool:
    return is_label_heading(text) or class_key(text) == 'name'


def _header_length(path: PathLike, lines: dict[int, str], known: set[str]) -> int:
    """Count the title and header lines. A line that is a `known` class is not a header."""
    rows = list(lines.items())
    top = list(takewhile(lambda row: class_key(row[1]) not in known, rows[: _TITLE_LINES + 1]))
    for at, text in top:
        if len(cells := _most_cells(text)) > 1 and any(map(_is_header, cells)):
            raise line_error(path, at, _OTHER_COLUMNS)
    headers = [n for n, (_, text) in enumerate(top, 1) if _is_header(_unquoted(text))]
    length = max(headers, default=0)
    if not length:
        return 0
    at, text = rows[length - 1]
    all_are_known = len(rows) == len(known)
    if is_label_heading(text):
        return 0 if all_are_known and length > 1 else length
    # The remaining candidate is 'name', which is also a common class in sign languages.
    if all_are_known or not known:
        return 0
    others_are_known = len(rows) - length == len(known)
    if any(class_key(text) in known for text in lines.values()):
        return length if length == 1 or others_are_known else 0
    if length == 1 and others_are_known:
        return length
    problem = f'{text!r} may be a header or a class. Delete a header, or else {_NUMBER_THEM}'
    raise line_error(path, at, problem)


def _first_number(path: PathLike, names: list[str], known: set[str]) -> int:
    """Return 0 or 1: the number of the first class, judged from the numeric labels in `known`."""
    unnamed = known - set(map(class_key, names))
    numbers = [number for key in unnamed if (number := whole_number(key)) is not None]
    if not numbers or min(numbers) < 1 or unnamed != known:
        return 0
    if max(numbers) < len(names):
        raise InputError(
            f'{path} names {len(names)} classes and the labels run from {min(numbers)} to '
            f'{max(numbers)}, so they may count from 0 or from 1. To say which, {_NUMBER_THEM}'
        )
    return 1


def read_label_map(path: PathLike, known: Iterable[str] = ()) -> dict[int, str]:
    """Read a class name on each line, with or without its number beside it.

    Args:
        known: The classes of the dataset or model. A line that equals one of them is taken
            literally, even if it looks numbered ('01 jump') or like a comment ('#1 fan').
            Numeric classes show whether unnumbered lines count from 0 or from 1.
    """
    keys, raw = set(map(class_key, known)) - {''}, dict(enumerate(read_lines(path), 1))
    literal = {at: line.strip() for at, line in raw.items() if class_key(line) in keys}
    lines = {
        at: literal.get(at) or line.strip(',;\t ')
        for at, line in raw.items()
        if at in literal or not is_blank(line)
    }
    _refuse_more_columns(path, {at: line for at, line in lines.items() if at not in literal})
    entries = [] if literal else _numbered_lines(path, lines)
    if not entries:
        rows = list(lines.items())[_header_length(path, lines, keys) :]
        first = _first_number(path, [name for _, name in rows], keys)
        entries = [(at, number, name) for number, (at, name) in enumerate(rows, first)]
    if not 1 <= len(entries) <= MAX_CLASSES:
        raise InputError(f'{path} must name from 1 to {MAX_CLASSES:,} classes, one on each line.')
    names: dict[int, str] = {}
    seen = set()
    for number, label, text in entries:
        name = literal.get(number) or _unquoted(text)
        if label in names or class_key(name) in seen:
            raise line_error(path, number, f'the class {name!r}, or its number, is listed twice.')
        names[label] = name
        seen.add(class_key(name))
    if min(names) > 1 or max(names) - min(names) >= len(names):
        raise InputError(f'{path}: the class numbers must count from 0 or 1, without gaps.')
    return dict(sorted(names.items()))
