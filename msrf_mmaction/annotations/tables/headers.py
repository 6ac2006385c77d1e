"""Finding a table's header, and which column holds the video, the label and so on."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .cells import MENTIONS_VIDEO, SEPARATORS, split_cells
from .text_files import line_error

# The usual headings of each role. If a table has several for one role, the first here is used.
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


def heading_key(heading: str) -> str:
    """Normalise a heading, so that 'File name' and 'file_name' are equal."""
    return re.sub(r'[\W_]', '', heading).casefold()


def is_label_heading(text: str) -> bool:
    return (key := heading_key(text)).startswith(('label', 'class')) and key in _HEADINGS['label']


def column_indices(names: Sequence[str], headings: Sequence[str]) -> set[int]:
    """Return the indices of columns that are given by heading, or by number from 1."""
    keys, indices = [heading_key(text) for text in headings], set()
    for name in names:
        named = {at for at, key in enumerate(keys) if headings[at] and key == heading_key(name)}
        indices |= named or ({int(name) - 1} if re.fullmatch(r'[1-9]\d{0,3}', name) else set())
    return indices


def _candidates(cells: list[str], chosen: Mapping[str, str]) -> dict[str, list[int]]:
    """Return the candidate columns for each role. `chosen` has the headings that the user named."""
    headings = [heading_key(cell) for cell in cells]
    wanted = {role: [heading_key(heading)] for role, heading in chosen.items()}
    columns = {}
    for role, usual in _HEADINGS.items():
        names = wanted.get(role) or [name for name in usual if [name] not in wanted.values()]
        present = [name for name in names if name in headings]
        if role != 'label' or 'label' in present:
            present = present[:1]
        if present:
            columns[role] = [at for at, heading in enumerate(headings) if heading in present]
    return columns


def find_header(
    path: str, top: list[tuple[int, str]], chosen: Mapping[str, str], ignored: Sequence[str]
) -> Header | None:
    """Look for a header in `top`, the first lines of the file with their line numbers."""
    first_video = next((i for i, (_, line) in enumerate(top) if MENTIONS_VIDEO.search(line)), None)
    for index, (number, line) in enumerate(top[:first_video]):
        # A title may say "videos" too, so allow unusual headings only directly above the rows.
        is_above_rows = index == (first_video or 1) - 1
        for separator in SEPARATORS + ' ':
            cells = split_cells(line.strip(' '), separator)
            skipped = column_indices(ignored, cells)
            kept = ['' if at in skipped else cell for at, cell in enumerate(cells)]
            columns = _candidates(kept, chosen)
            known = [at for indices in columns.values() for at in indices]
            unknown = [at for at, cell in enumerate(kept) if cell and at not in known]
            missing = {'video', 'label'} - columns.keys()
            if not known or sum(map(bool, cells)) < 2 or (missing and not is_above_rows):
                continue
            if separator == ' ' and unknown:
                widths = (len(text.split()) for _, text in top[index + 1 :])
                if missing or not is_above_rows or min(widths, default=0) < len(cells):
                    continue  # a title such as 'Video label list'
            if first_video is None and known == [1] and not (chosen or is_label_heading(cells[1])):
                continue  # a row such as 'clip1,name', whose class looks like a heading
            if len(missing) == len(known) == len(unknown) == 1 and not missing & chosen.keys():
                columns[missing.pop()] = unknown
            for role, indices in columns.items():
                if len(indices) > 1:
                    names = ' and '.join(repr(cells[at]) for at in indices)
                    problem = f'{names} could each be the {role}. Call just one {role!r}.'
                    raise line_error(path, number, problem)
            return Header(number, separator, cells, {r: at[0] for r, at in columns.items()})
    return None
