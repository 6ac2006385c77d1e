"""Splitting one line of a list or table into cells."""

import csv
import re

from ..video_files import SUFFIXES

SEPARATORS = '\t;,|'
_GAP = r'[\s;,|]'
_SUFFIX = rf'\.(?:{"|".join(SUFFIXES)})'
_NUMBER = r'-?\d++(?:[.:]\d++)*+'  # also matches a clock time
MENTIONS_VIDEO = re.compile(rf'{_SUFFIX}\b', re.IGNORECASE)
# Tried in order: a video's name ends at a closing quote, a suffix, trailing numbers or a separator.
_VIDEO_FIRST = [
    re.compile(rf'{name}(?P<rest>{rest})', re.IGNORECASE)
    for name, rest in (
        (r'"(?P<quoted>(?:[^"]|"")*)"', rf'{_GAP}.*|'),
        (r"['\u201c\u2018](?P<name>.*?\.\w+)['\u201d\u2019]", rf'{_GAP}.*|'),
        (rf'(?P<name>.*{_SUFFIX})', rf'{_GAP}.*|'),
        (r'(?P<name>.*?)', rf'(?:{_GAP}++{_NUMBER})++{_GAP}*'),
        (r'(?P<name>[^\t;,|]*)', '.*'),
    )
]


def whole_number(text: str) -> int | None:
    """Read 3, 03, a spreadsheet's 3.0 or NumPy's 3.000e+00, but not 3.000, which may be 3000."""
    if not re.fullmatch(r'[-+]?\d{1,9}(\.0{1,2}|(\.\d+)?[eE]\+0\d)?', text):
        return None
    return int(float(text)) if float(text).is_integer() else None


def is_blank(line: str) -> bool:
    """Whether the line is empty, only separators, or a comment. '#1 goal.mp4' is no comment."""
    text = line.strip()
    if text.startswith('#'):
        return text.startswith('# ') or not MENTIONS_VIDEO.search(text)
    return not text.strip(f'{SEPARATORS}"` ')


def split_cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def split_line(line: str) -> list[str]:
    """Split a line that starts with a video name, which may contain separators without quotes."""
    text = line.strip().lstrip(f'{SEPARATORS} ')
    parts = next(filter(None, (form.fullmatch(text) for form in _VIDEO_FIRST))).groupdict()
    name = parts['quoted'].replace('""', '"') if 'quoted' in parts else parts['name'].strip()
    rest = parts['rest'].lstrip(' ')
    if rest.startswith(tuple(SEPARATORS)):
        cells = split_cells(rest, rest[0])
    elif rest.startswith('"'):
        cells = split_cells(rest.replace('\t', ' '), ' ')
    else:
        # After a space, words stay together as one class name, but each number is a cell.
        cells = re.split(rf'(?<!\S)({_NUMBER})(?!\S)|\t', rest)
    return [name, *(cell.strip() for cell in cells if cell and cell.strip())]
