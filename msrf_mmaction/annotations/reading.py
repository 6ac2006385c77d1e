"""Choosing the reader for a dataset's annotations, and giving the classes their final names."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import InputError
from . import folders, official
from .catalog import Catalog
from .label_maps import class_key, read_label_map
from .own_tables import read_tables
from .tables import read_table
from .tables.cells import whole_number
from .tables.headers import column_indices
from .video_files import VideoFinder


def _annotation_files(annotations: Sequence[Path]) -> list[Path]:
    """Replace each folder by the official lists in it or one level down, or else by its CSVs."""
    files = []
    for path in annotations:
        if not path.is_dir():
            files.append(path)
            continue
        texts = sorted([*path.glob('[!.]*.txt'), *path.glob('[!._]*/[!.]*.txt')])
        patterns = (official.UCF101_LIST, official.HMDB51_LIST)
        lists = [file for file in texts if any(form.fullmatch(file.name) for form in patterns)]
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
    """Match the annotations to the video `files`. Without annotations, folders are classes."""
    if not annotations:
        return folders.read_folders(files, folder_levels)
    paths, finder = _annotation_files(annotations), VideoFinder(files)
    if all(official.UCF101_LIST.fullmatch(path.name) for path in paths):
        catalog = official.read_ucf101(paths, finder)
    elif all(official.HMDB51_LIST.fullmatch(path.name) for path in paths):
        catalog = official.read_hmdb51(paths, finder)
    else:
        tables = [read_table(p, columns=columns, ignore_columns=ignore_columns) for p in paths]
        for name in ignore_columns:
            if not any(column_indices([name], table.headings) for table in tables):
                raise InputError(f'--ignore-columns: {paths[0]} has no column {name!r}.')
        read = official.read_kinetics if all(map(official.is_kinetics, tables)) else read_tables
        catalog = read(tables, finder)
    cause = 'in no official list' if catalog.official else 'unlabelled'
    listed = set(catalog.files())
    catalog.left_out += [(cause, file) for file in files if file not in listed]
    return catalog


def name_classes(catalog: Catalog, label_map: Path | None) -> None:
    """Take the classes from `label_map`, if given, and set each clip's label to its class name."""
    numbered = read_label_map(label_map, catalog.classes) if label_map else {}
    listed = set(map(class_key, numbered.values()))
    for label, error in catalog.unclear_labels.items():
        if class_key(label) not in listed:
            raise error
    if numbered:
        catalog.classes = list(numbered.values())
    by_key = {class_key(name): name for name in catalog.classes}
    names = {}
    for label in {clip.label for clip in catalog.clips()}:
        by_number = None if (number := whole_number(label)) is None else numbered.get(number)
        names[label] = by_key.get(class_key(label), by_number)
    if unknown := sorted(label for label, name in names.items() if name is None):
        source = label_map or 'The list of classes'
        raise InputError(f'{source} lacks the class {", ".join(map(repr, unknown[:5]))}.')
    for clips in catalog.subsets.values():
        clips[:] = [clip._replace(label=str(names[clip.label])) for clip in clips]
