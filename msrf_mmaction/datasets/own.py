"""A dataset that the user's own tables label."""

from collections import defaultdict
from collections.abc import Sequence

from .catalog import SUBSETS, Catalog, Clip, subset_in_name, subset_named
from .label_maps import class_key, classes_among
from .tables import Row, Table, whole_number
from .video_files import VideoFinder


def _check_columns(table: Table) -> None:
    header = "Give the table a header that names its columns 'video', 'label' and any 'split'."
    if table.headings and 'label' not in table.headings:
        raise table.error(
            table.rows[0].line - 1, "no column is called 'label'. Choose one with --label-column."
        )
    if {'start', 'end'} <= table.headings.keys():
        raise table.error(
            table.rows[0].line,
            'a label applies to a whole video, not from a start to an end time. If the videos are '
            'cut to those times already, remove the two columns.',
        )
    if not table.headings and all(
        len(words := row.label.split()) > 1
        and (subset_named(words[-1]) or all(whole_number(word) is not None for word in words))
        for row in table.rows
    ):
        raise table.error(table.rows[0].line, f'more than a label follows the video. {header}')
    for row in table.rows:
        if row.extra:
            advice = (
                'Put quotes around cells that hold the separator.' if table.headings else header
            )
            raise table.error(row.line, f'{row.extra[0]!r} is in no known column. {advice}')
        if not row.label:
            raise table.error(row.line, f'{row.video} has no label after it. Add one, or a header.')


def _subset(table: Table, row: Row, default: str) -> str:
    subset = subset_named(row.split) if 'split' in table.headings else default
    if subset is None:
        raise table.error(row.line, f'the split is {row.split!r}; use {", ".join(SUBSETS)}.')
    return subset


def read_tables(tables: Sequence[Table], finder: VideoFinder) -> Catalog:
    """Read tables. Of several, one named like val.csv or my_test_list.txt is that subset."""
    subsets = defaultdict(list)
    labelled: dict[str, tuple[Table, Row]] = {}
    for table in tables:
        _check_columns(table)
        default = (subset_in_name(table.path) if len(tables) > 1 else None) or 'train'
        for row in table.rows:
            found = finder.find(row.video)
            if len(found) > 1:
                raise table.error(
                    row.line, f'{row.video} could be {found[0]} or {found[1]}. Give its whole path.'
                )
            file = found[0] if found else None
            other, earlier = labelled.setdefault(file or row.video, (table, row))
            if earlier is not row and class_key(earlier.label) != class_key(row.label):
                raise table.error(
                    row.line,
                    f'{file or row.video} is {row.label!r} here and {earlier.label!r} in '
                    f'{other.path}, line {earlier.line}. A video takes one label.',
                )
            clip = Clip(row.video, file, row.label, row.group.casefold())
            subsets[_subset(table, row, default)].append(clip)
    labels = (clip.label for clips in subsets.values() for clip in clips)
    return Catalog(dict(subsets), classes_among(labels))
