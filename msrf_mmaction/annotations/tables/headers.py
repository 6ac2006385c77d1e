"""Finding a table's header, and which column holds the video, the label and so on."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .cells import MENTIONS_VIDEO, SEPARATORS, split_cells
from .text_files import line_error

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


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]  # the index of each role's column


def plain(heading: str) -> str:
    return re.sub(r'[\W_]', '', heading).casefold()


def is_label_heading(text: str) -> bool:
    return plain(text).startswith(('label', 'class')) and plain(text) in _HEADINGS['label']


def columns_called(names: Sequence[str], headings: Sequence[str]) -> set[int]:
    """Return the indices of columns that are given by heading, or by number from 1."""
    indices = set()
    for name in names:
        called = {at for at, text in enumerate(headings) if text and plain(text) == plain(name)}
        indices |= called or ({int(name) - 1} if re.fullmatch(r'[1-9]\d{0,3}', name) else set())
    return indices


def _candidates(cells: list[str], chosen: Mapping[str, str]) -> dict[str, list[int]]:
    """Return, for each role, the columns that could have it."""
    headings = [plain(cell) for cell in cells]
    taken = set(map(plain, chosen.values()))
    columns = {}
    for role, usual in _HEADINGS.items():
        names = [plain(chosen[role])] if role in chosen else [n for n in usual if n not in taken]
        present = [name for name in names if name in headings]
        if role != 'label' or 'label' in present:
            present = present[:1]
        if present:
            columns[role] = [at for at, heading in enumerate(headings) if heading in present]
    return columns


def find_header(
    path: str, top: list[tuple[int, str]], chosen: Mapping[str, str], ignored: Sequence[str]
) -> Header | None:
    """Look for a header among the first lines, which are given with their numbers."""
    first_video = next((i for i, (_, line) in enumerate(top) if MENTIONS_VIDEO.search(line)), None)
    for index, (number, line) in enumerate(top[:first_video]):
        # A title may say "videos" too, so only one line may be a header with unusual headings.
        is_above_rows = index == (first_video or 1) - 1
        for separator in SEPARATORS + ' ':
            cells = split_cells(line.strip(' '), separator)
            skipped = columns_called(ignored, cells)
            kept = ['' if at in skipped else cell for at, cell in enumerate(cells)]
            columns = _candidates(kept, chosen)
            known = [at for indices in columns.values() for at in indices]
            unknown = [at for at, cell in enumerate(kept) if cell and at not in known]
            lacking = {'video', 'label'} - columns.keys()
            if not known or sum(map(bool, cells)) < 2 or (lacking and not is_above_rows):
                continue
            if separator == ' ' and unknown:
                widths = (len(text.split()) for _, text in top[index + 1 :])
                if lacking or not is_above_rows or min(widths, default=0) < len(cells):
                    continue  # a title such as 'Video label list'
            if first_video is None and known == [1] and not (chosen or is_label_heading(cells[1])):
                continue  # a row such as 'clip1,name', whose class looks like a heading
            if len(lacking) == len(known) == len(unknown) == 1 and not lacking & chosen.keys():
                columns[lacking.pop()] = unknown
            for role, indices in columns.items():
                if len(indices) > 1:
                    names = ' and '.join(repr(cells[at]) for at in indices)
                    raise line_error(
                        path, number, f'{names} could each be the {role}. Call just one {role!r}.'
                    )
            return Header(number, separator, cells, {r: at[0] for r, at in columns.items()})
    return None
