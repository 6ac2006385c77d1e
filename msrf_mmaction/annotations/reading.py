"""Telling which kind of dataset a user has, and numbering its classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import InputError
from . import folders, official
from . import own_tables as own
from .catalog import Catalog
from .label_maps import class_key, read_label_map
from .tables import read_table
from .tables.cells import whole_number
from .tables.headers import columns_called
from .video_files import VideoFinder


def _files_in(annotations: Sequence[Path]) -> list[Path]:
    """A folder stands for the official lists up to one level below it, or else for its CSVs."""
    files = []
    for path in annotations:
        if not path.is_dir():
            files.append(path)
            continue
        lists = [
            file
            for file in sorted([*path.glob('[!.]*.txt'), *path.glob('[!._]*/[!.]*.txt')])
            if official.UCF101_LIST.fullmatch(file.name)
            or official.HMDB51_LIST.fullmatch(file.name)
        ]
        found = lists or sorted(path.glob('[!.]*.csv'))
        if not found:
            raise InputError(f'{path} holds no UCF101 or HMDB51 lists and no CSV. Name the file.')
        files += found
    return list(dict.fromkeys(files))


def read_catalog(
    files: list[str],
    annotations: Sequence[Path],
    columns: Mapping[str, str],
    *,
    ignore_columns: Sequence[str] = (),
    folder_levels: str | None = None,
) -> Catalog:
    """Match the annotations, or without any the class folders, with the video `files`."""
    if not annotations:
        return folders.read_folders(files, folder_levels)
    paths, finder = _files_in(annotations), VideoFinder(files)
    if all(official.UCF101_LIST.fullmatch(path.name) for path in paths):
        catalog = official.read_ucf101(paths, finder)
    elif all(official.HMDB51_LIST.fullmatch(path.name) for path in paths):
        catalog = official.read_hmdb51(paths, finder)
    else:
        tables = [read_table(p, columns=columns, ignore_columns=ignore_columns) for p in paths]
        for name in ignore_columns:
            if not any(columns_called([name], table.headings) for table in tables):
                raise InputError(f'--ignore-columns: {paths[0]} has no column {name!r}.')
        read = official.read_kinetics if all(map(official.is_kinetics, tables)) else own.read_tables
        catalog = read(tables, finder)
    if not catalog.official:  # official lists leave videos unused on purpose
        listed = {clip.file for clips in catalog.subsets.values() for clip in clips}
        catalog.left_out += [('unlabelled', file) for file in files if file not in listed]
    return catalog


def name_classes(catalog: Catalog, label_map: Path | None) -> None:
    """Spell every clip's label as `catalog.classes` does, which any `label_map` replaces."""
    numbered = read_label_map(label_map, catalog.classes) if label_map else {}
    listed = set(map(class_key, numbered.values()))
    for label, error in catalog.unclear_labels.items():
        if class_key(label) not in listed:
            raise error
    if numbered:
        catalog.classes = list(numbered.values())
    by_key = {class_key(name): name for name in catalog.classes}
    names = {}
    for label in {clip.label for clips in catalog.subsets.values() for clip in clips}:
        number = whole_number(label)
        names[label] = by_key.get(
            class_key(label), None if number is None else numbered.get(number)
        )
    if unknown := sorted(label for label, name in names.items() if name is None):
        source = label_map or 'The list of classes'
        raise InputError(f'{source} lacks the class {", ".join(map(repr, unknown[:5]))}.')
    for clips in catalog.subsets.values():
        clips[:] = [clip._replace(label=str(names[clip.label])) for clip in clips]
