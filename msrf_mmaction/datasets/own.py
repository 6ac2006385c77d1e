"""A user's own dataset: a folder for each class, or a table."""

from collections import defaultdict
from collections.abc import Sequence

from ..errors import InputError
from .catalog import SUBSETS, Catalog, Clip, subset_in_name, subset_named
from .label_maps import class_key, classes_among
from .tables import Row, Table, whole_number
from .video_files import VideoFinder


def _catalog(subsets: dict[str, list[Clip]], left_out: list[tuple[str, str]]) -> Catalog:
    labels = (clip.label for clips in subsets.values() for clip in clips)
    return Catalog(dict(subsets), classes_among(labels), left_out=left_out)


def _subset_folders(paths: Sequence[list[str]], depth: int) -> dict[str, str | None]:
    """Return the subset of each folder at `depth`, or nothing if they are not a split."""
    # A class called 'train', among others, is no split: it has no folders above or below it.
    names = {path[depth] for path in paths if len(path) > 1}
    loosely = {name: subset_in_name(name) for name in names}  # such as ucf_train and ucf_test
    is_loose = all(loosely.values()) and len(set(loosely.values())) > 1
    subsets = {name: subset_named(name) or (loosely[name] if is_loose else None) for name in names}
    return subsets if 'train' in subsets.values() else {}


def read_folders(files: Sequence[str]) -> Catalog:
    """Read CLASS/video, or a split of the user's as train/CLASS/video or CLASS/train/video."""
    paths = [file.split('/')[:-1] for file in files]
    splits = ((depth, found) for depth in (0, 1) if (found := _subset_folders(paths, depth)))
    depth, subset_of = next(splits, (0, {}))
    subsets, left_out = defaultdict(list), []
    for file, folders in zip(files, paths, strict=True):
        subset: str | None = 'train'
        if subset_of:
            subset = subset_of[folders.pop(depth)] if len(folders) > 1 else None
        if subset and folders:
            subsets[subset].append(Clip(file, file, folders[0]))
        else:
            left_out.append(('unlabelled', file))
    catalog = _catalog(subsets, left_out)
    if len(catalog.classes) > 1 and all(map(subset_named, catalog.classes)):
        raise InputError(
            f'The folders {" and ".join(catalog.classes)} are subsets, not classes. Give a table '
            'of labels, or a training folder that holds a folder for each class.'
        )
    return catalog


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
    return _catalog(subsets, [])
