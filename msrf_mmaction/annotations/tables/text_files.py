"""Reading the lines of a list, table or label map, and rejecting files in other formats."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path

from charset_normalizer import from_bytes

from ...core.errors import InputError
from ...core.files import PathLike
from ..video_files import MAX_VIDEOS

MAX_BYTES = 2**30
MAX_LINE = 10_000

# In order of preference, because charset_normalizer's own ranking misjudges short files.
_ENCODINGS = ['utf_16', 'utf_8', 'cp1252']
# Nearly any bytes decode as Windows-1252. These indicate another alphabet, or partial UTF-8.
_NOT_WINDOWS_1252 = re.compile(rb'[\xa1-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xef\xbb\xbf')
_SAVE_AS_UTF8 = 'Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).'

# For each format: its name, its suffixes, and a pattern for its first bytes.
_OTHER_FORMATS = (
    ('an ELAN file', '.eaf', rb'(<\?xml[^>]*>\s*)?<ANNOTATION_DOCUMENT'),
    ('an XML file', '.xml', rb'<\?xml'),
    ('a JSON file', '.json .jsonl', rb'(\[\s*)?\{\s*"[^"]*"\s*:|\[\s*(\[\s*)?"[^"]*"\s*[,\]]'),
    ('a YAML file', '.yaml .yml', None),
    ('a spreadsheet workbook (.xlsx, .xls or .ods)', '.xlsx .ods', rb'PK\x03\x04|\xd0\xcf\x11\xe0'),
    ('a subtitle file (SRT or WebVTT)', '.srt .vtt', rb'WEBVTT|\d+\s+[\d:,.]+ --> '),
    ('a binary data file', '.pkl .pickle .npy .npz .mat .h5 .parquet', None),
)


def line_error(path: PathLike, line: int, problem: str) -> InputError:
    return InputError(f'{path}, line {line}: {problem}')


def _refuse_other_formats(path: PathLike, data: bytes) -> None:
    suffix = os.path.splitext(path)[1].lower()
    start = data[:1000].removeprefix(b'\xef\xbb\xbf').lstrip()
    by_suffix = [name for name, suffixes, _ in _OTHER_FORMATS if suffix in suffixes.split()]
    by_start = [name for name, _, pattern in _OTHER_FORMATS if pattern and re.match(pattern, start)]
    if names := by_suffix + by_start:
        raise InputError(
            f'{path} is {names[0]}, and that format is not supported. Save it as CSV or plain '
            'text, with one video or class on each line.'
        )


def _decode(path: PathLike, data: bytes) -> str:
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == 'cp1252' and _NOT_WINDOWS_1252.search(data)):
        raise InputError(f'{path} is not UTF-8, UTF-16 or Windows-1252 text. {_SAVE_AS_UTF8}')
    return str(match).replace('\ufeff', '')


def read_lines(path: PathLike, read_bytes: Callable[[str], bytes] | None = None) -> list[str]:
    """Return a text file's lines. `read_bytes` fetches a file that may not be on a local disk."""
    if os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES:
        raise InputError(f'{path} is larger than {MAX_BYTES >> 30} GiB, the limit for a list.')
    try:
        data = read_bytes(os.fspath(path)) if read_bytes else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f'{path} cannot be read: {error.strerror or error}.') from error
    _refuse_other_formats(path, data)
    lines = re.split(r'\r\n|\r|\n', _decode(path, data), maxsplit=MAX_VIDEOS)
    if len(lines) > MAX_VIDEOS:
        raise InputError(f'{path} has more than {MAX_VIDEOS:,} lines, which is the limit.')
    for number, line in enumerate(lines, 1):
        if '\0' in line:
            raise line_error(path, number, f'this is not plain text. {_SAVE_AS_UTF8}')
        if len(line) > MAX_LINE:
            raise line_error(path, number, f'a line may have at most {MAX_LINE:,} characters.')
    return lines
