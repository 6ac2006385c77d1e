"""Reading lists and tables of videos as people type them and spreadsheets save them."""

import csv
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from mmengine import fileio

from ..errors import InputError
from .video_files import MAX_VIDEOS, SUFFIXES, is_video_name

MAX_BYTES = 2**30
MAX_LINE = 10_000
_MAX_LINES_ABOVE_ROWS = 30

# What a header may call each column. Of several names for the video, the earliest here wins.
_HEADINGS = {
    role: tuple(re.findall(r'\w+', names))
    for role, names in {
        'video': 'path filepath videopath clippath filename file videofile videofilename video '
        'videos videoname clip clipname youtubeid videoid clipid name id',
        'label': 'label labels class classes classname classlabel classid classindex labelname '
        'labelid action activity category target tag',
        'split': 'split subset set partition',
        'group': 'group groupid subject subjectid person personid participant participantid',
        'start': 'timestart starttime start',
        'end': 'timeend endtime end',
    }.items()
}
_FOOTERS = ('total', 'grandtotal', 'sum', 'count')
_SEPARATORS = '\t;,|'
_GAP = r'[\s;,|]'
_VIDEO_FIRST = [
    re.compile(rf'{name}(?P<rest>{rest})', re.IGNORECASE)
    for name, rest in (
        (r'"(?P<quoted>(?:[^"]|"")*)"', rf'{_GAP}.*|'),
        (r"['\u201c\u2018](?P<name>.*?\.\w+)['\u201d\u2019]", rf'{_GAP}.*|'),
        (rf'(?P<name>.*\.(?:{"|".join(SUFFIXES)}))', rf'{_GAP}.*|'),
        (r'(?P<name>.*?)', rf'(?:{_GAP}++-?\d++)++{_GAP}*'),
        (r'(?P<name>[^\t;,|]*)', '.*'),
    )
]
_MENTIONS_VIDEO = re.compile(rf'\.(?:{"|".join(SUFFIXES)})\b', re.IGNORECASE)
# A year ends a title, and '0,1' is the header that pandas gives unnamed columns.
_ENDS_IN_LABEL = re.compile(rf'(?!0,1$).*{_GAP}(?!(?:19|20)\d\d$)\d+')


class Row(NamedTuple):
    """One video. A column that the table lacks is empty; `extra` has cells under no heading."""

    line: int
    video: str = ''
    label: str = ''
    split: str = ''
    group: str = ''
    start: str = ''
    end: str = ''
    extra: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    path: str
    headings: Mapping[str, str]  # by the `Row` field that each fills; empty without a header
    rows: list[Row]

    def error(self, line: int, problem: str) -> InputError:
        return line_error(self.path, line, problem)


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]


def line_error(path: str | os.PathLike[str], line: int, problem: str) -> InputError:
    return InputError(f'{path}, line {line}: {problem}')


def whole_number(text: str) -> int | None:
    """Read 3, 03, a spreadsheet's 3.0 or NumPy's 3.000e+00, but not 3.000, which may be 3000."""
    if not re.fullmatch(r'[-+]?\d{1,9}(\.0{1,2}|(\.\d+)?[eE]\+0\d)?', text):
        return None
    return int(float(text)) if float(text).is_integer() else None


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """Return a UTF-8 file's lines, from any of mmengine's file backends."""
    if os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES:
        raise InputError(f'{path} is larger than {MAX_BYTES >> 30} GiB, the limit for a list.')
    try:
        text = fileio.get(os.fspath(path)).decode('utf-8-sig')
    except OSError as error:
        raise InputError(f'{path} cannot be read: {error.strerror or error}.') from error
    except UnicodeDecodeError as error:
        line = error.object.count(b'\n', 0, error.start) + 1
        raise line_error(
            path, line, 'this is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).'
        ) from error
    lines = re.split(r'\r\n|\r|\n', text.replace('\ufeff', ''), maxsplit=MAX_VIDEOS)
    if len(lines) > MAX_VIDEOS:
        raise InputError(f'{path} has more than {MAX_VIDEOS:,} lines, which is the limit.')
    for number, text in enumerate(lines, 1):
        if len(text) > MAX_LINE or '\0' in text:
            raise line_error(
                path, number, f'expected UTF-8 text of at most {MAX_LINE:,} characters a line.'
            )
    return lines


def is_blank(line: str) -> bool:
    """Empty, an empty spreadsheet row, or a comment. '#1 goal.mp4' is a name."""
    text = line.strip()
    if text.startswith('#'):
        return text.startswith('# ') or not _MENTIONS_VIDEO.search(text)
    return not text.strip(f'{_SEPARATORS}"` ')


def _is_row(line: str) -> bool:
    return bool(_MENTIONS_VIDEO.search(line) or _ENDS_IN_LABEL.fullmatch(line.strip()))


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def most_cells(line: str) -> list[str]:
    """Split a line at whichever separator gives the most cells."""
    return max((_cells(line, separator) for separator in _SEPARATORS), key=len)


def unquoted(text: str) -> str:
    return ' '.join(_cells(text, '\t'))


def split_line(line: str) -> list[str]:
    """Split a line that starts with a video. The name ends at its suffix, so needs no quotes."""
    text = line.strip().lstrip(f'{_SEPARATORS} ')
    parts = next(filter(None, (form.fullmatch(text) for form in _VIDEO_FIRST))).groupdict()
    name = parts['quoted'].replace('""', '"') if 'quoted' in parts else parts['name'].strip()
    rest = parts['rest'].lstrip(' ')
    separator = rest[0] if rest[:1] and rest[0] in _SEPARATORS else '\t'
    return [name, *filter(None, _cells(rest, separator))]


def _plain(heading: str) -> str:
    return re.sub(r'[\W_]', '', heading).casefold()


def is_label_heading(text: str) -> bool:
    return _plain(text).startswith(('label', 'class')) and _plain(text) in _HEADINGS['label']


def _columns(cells: list[str], chosen: Mapping[str, str]) -> dict[str, list[int]]:
    """Return, for each role, the columns that could have it."""
    plain = [_plain(cell) for cell in cells]
    columns = {}
    for role, names in _HEADINGS.items():
        if role in chosen:
            names = (_plain(chosen[role]),)
        present = [name for name in names if name in plain]
        if role != 'label' or 'label' in present:
            present = present[:1]
        if present:
            columns[role] = [index for index, name in enumerate(plain) if name in present]
    return columns


def _find_header(
    path: str, top: list[tuple[int, str]], chosen: Mapping[str, str]
) -> _Header | None:
    """Look among the lines above the first video for one that names the columns."""
    for number, line in top:
        for separator in _SEPARATORS + ' ':
            cells = _cells(line.strip(' '), separator)
            columns = _columns(cells, chosen)
            named = [index for indices in columns.values() for index in indices]
            unnamed = [index for index, cell in enumerate(cells) if cell and index not in named]
            if len(named) + len(unnamed) < 2 or (separator == ' ' and unnamed):
                continue
            lacking = {'video', 'label'} - columns.keys()
            # Half a header is one only directly above the rows: a title may say "videos" too.
            if lacking and (not named or number != top[-1][0]):
                continue
            if len(lacking) == len(named) == len(unnamed) == 1 and not lacking & chosen.keys():
                columns[lacking.pop()] = unnamed
            for role, indices in columns.items():
                if len(indices) > 1:
                    names = ' and '.join(repr(cells[index]) for index in indices)
                    raise line_error(
                        path, number, f'{names} could each be the {role}. Call just one {role!r}.'
                    )
            return _Header(number, separator, cells, {r: at[0] for r, at in columns.items()})
    return None


def _rows_under(header: _Header, path: str, lines: list[str]) -> Iterator[Row]:
    width = len(header.cells)
    reader = csv.reader(
        (f'{line}\n' for line in lines[header.line :]),
        delimiter=header.separator,
        skipinitialspace=True,
    )
    last = header.line
    try:
        for raw in reader:
            number, last = last + 1, header.line + reader.line_num
            cells = [cell.strip() for cell in raw]
            text = lines[number - 1]
            # A full row is no comment: a spreadsheet turns ids that start with '-' into #NAME?.
            is_full = all(cells) and len(cells) == width and not text.startswith('# ')
            if cells == header.cells or not any(cells) or (not is_full and is_blank(text)):
                continue
            if last > number and any(
                _MENTIONS_VIDEO.search(cell.partition('\n')[2]) for cell in cells
            ):
                raise line_error(path, number, 'a quote opens here and swallows the next videos.')
            if header.columns['video'] == 0 and not is_video_name(cells[0]):
                # The name may hold the separator, or the row may use another.
                again = split_line(text)
                if header.separator == ' ' and width > 2 and len(again) == 2:
                    again[1:] = again[1].rsplit(maxsplit=width - 2)
                if is_video_name(again[0]):
                    cells = again
            cells += [''] * (width - len(cells))
            fields = {role: cells[index] for role, index in header.columns.items()}
            yield Row(number, extra=tuple(filter(None, cells[width:])), **fields)
    except csv.Error as error:
        raise line_error(path, last + 1, f'a quote is not closed ({error}).') from error


def _rows_without_header(lines: list[str], first: int) -> Iterator[Row]:
    for number, line in enumerate(lines[first - 1 :], first):
        if not is_blank(line):
            video, *rest = split_line(line)
            yield Row(number, video, ''.join(rest[:1]), extra=tuple(rest[1:]))


def read_table(
    path: str | os.PathLike[str], *, columns: Mapping[str, str] | None = None, delimiter: str = ' '
) -> Table:
    """Read a list of videos: a name and a label on each line, or any columns under a header.

    Args:
        columns: The heading of the 'video' or 'label' column, where it is not a usual one.
        delimiter: A separator other than spaces, tabs, commas, semicolons and bars.
    """
    path, chosen = os.fspath(path), columns or {}
    lines = read_lines(path)
    if delimiter not in f'{_SEPARATORS} ':
        lines = [line.replace(delimiter, '\t') for line in lines]
    filled = ((number, line) for number, line in enumerate(lines, 1) if not is_blank(line))
    top = list(islice(filled, _MAX_LINES_ABOVE_ROWS))
    above = list(takewhile(lambda entry: not _MENTIONS_VIDEO.search(entry[1]), top))
    header = _find_header(path, above, chosen)
    if above == top:  # the names have no suffixes, so where the rows start is unknown
        header = header or _find_header(path, top[:1], chosen)
    headings = {role: header.cells[at] for role, at in header.columns.items()} if header else {}
    for role, heading in chosen.items():
        if role not in headings:
            raise InputError(f'{path} has no header with a column {heading!r}.')
    if header and 'video' not in headings:
        raise line_error(path, header.line, "no column names the videos. Call it 'video'.")
    if header:
        rows = list(_rows_under(header, path, lines))
    else:
        first = next((number for number, line in top if _is_row(line)), 1)  # below any titles
        rows = list(_rows_without_header(lines, first))
    if rows and _plain(rows[-1].video) in _FOOTERS:
        rows.pop()
    if not rows:
        raise InputError(f'{path} lists no videos.')
    for row in rows:
        if not row.video:
            raise line_error(path, row.line, 'the row names no video.')
    return Table(path, headings, rows)
