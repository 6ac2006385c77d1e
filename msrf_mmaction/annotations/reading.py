"""Choosing the reader for a dataset's annotations, and giving the classes their final names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..video import VideoError, VideoReader
from . import folders, official
from .catalog import Catalog, labels_by_sample
from .label_maps import class_key, read_label_map
from .own_tables import catalog_of_spans, find_file, read_tables
from .spans import FrameTimes, read_spans
from .tables import Table, read_table
from .tables.cells import whole_number
from .tables.headers import column_indices
from .video_files import VideoFinder, is_video_name

_SAMPLED_ROWS = 20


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


def _counts_frames(table: Table, frame_times: FrameTimes) -> bool:
    """Whether it is one of MMAction2's lists of raw frames, whose rows are `folder count label`."""
    if table.headings or any(is_video_name(r.video) or len(r.cells) < 3 for r in table.rows):
        return False
    counts = ((len(frame_times(row.video)) - 1, row.label) for row in table.rows[:_SAMPLED_ROWS])
    return any(count > 0 and count == whole_number(cell) for count, cell in counts)


def _read_own_files(
    paths: Sequence[Path], finder: VideoFinder, root: Path, options: dict[str, Any]
) -> Catalog:
    """Read files that are not UCF101's or HMDB51's lists. `options` are those of `read_spans`."""

    @lru_cache(maxsize=64)
    def frame_times(video: str) -> Sequence[float]:
        with suppress(VideoError):  # an unreadable video is reported later
            if file := find_file(finder, video, ' and '.join(map(str, paths))):
                timing = VideoReader(root / file, remember=False).timing
                return timing.time_of(np.arange(timing.frames + 1)).tolist()
        return ()

    spans = {str(p): found for p in paths if (found := read_spans(p, frame_times, **options))}
    columns, ignored = options['columns'], options['ignore_columns']
    if spans:
        if others := [path for path in paths if str(path) not in spans]:
            raise InputError(
                f'{others[0]} labels whole videos, so it cannot be joined with {next(iter(spans))}.'
            )
        return catalog_of_spans(spans, finder)
    tables = [read_table(path, columns=columns, ignore_columns=ignored) for path in paths]
    for name in ignored:
        if not any(column_indices([name], table.headings) for table in tables):
            raise InputError(f'--ignore-columns: {paths[0]} has no column {name!r}.')
    if all(map(official.is_kinetics, tables)):
        return official.read_kinetics(tables, finder)
    if all(_counts_frames(table, frame_times) for table in tables):
        tables = [read_table(path, ignore_columns=['2', *ignored]) for path in paths]
    return read_tables(tables, finder)


def read_catalog(
    files: list[str],
    annotations: Sequence[Path],
    columns: Mapping[str, str],
    *,
    root: Path = Path(),
    ignore_columns: Sequence[str] = (),
    folder_levels: str | None = None,
    **time_options: Any,
) -> Catalog:
    """Match the annotations to the video `files` in `root`. Without any, folders are classes.

    Args:
        time_options: `time_unit` and `frame_rate`, as for `read_spans`.
    """
    if not annotations:
        return folders.read_folders(files, folder_levels)
    paths, finder = _annotation_files(annotations), VideoFinder(files)
    if all(official.UCF101_LIST.fullmatch(path.name) for path in paths):
        catalog = official.read_ucf101(paths, finder)
    elif all(official.HMDB51_LIST.fullmatch(path.name) for path in paths):
        catalog = official.read_hmdb51(paths, finder)
    else:
        options = dict(time_options, columns=columns, ignore_columns=ignore_columns)
        catalog = _read_own_files(paths, finder, root, options)
    cause = 'in no official list' if catalog.official else 'unlabelled'
    listed = set(catalog.files())
    catalog.left_out += [(cause, file) for file in files if file not in listed]
    return catalog


def _detect_several_labels(catalog: Catalog) -> None:
    catalog.is_multi_label = catalog.has_spans
    if catalog.has_spans or catalog.official:
        return
    samples = labels_by_sample(catalog.clips())
    if several := [(file, labels) for (file, _), labels in samples.items() if len(labels) > 1]:
        catalog.is_multi_label = True
        file, labels = several[0]
        catalog.notes.append(
            f'{len(several):,} of the videos have several labels, such as {file} '
            f'({", ".join(labels)}), so the model will score each class by itself.'
        )


def name_classes(catalog: Catalog, label_map: Path | None) -> None:
    """Take the classes from `label_map`, if given, and give each clip one class name."""
    numbered = read_label_map(label_map, catalog.classes) if label_map else {}
    listed = set(map(class_key, numbered.values()))
    joined = {k: parts for k, parts in catalog.joined_labels.items() if class_key(k) not in listed}
    for clips in catalog.subsets.values():
        clips[:] = [c._replace(label=one) for c in clips for one in joined.get(c.label, [c.label])]
    labels = {clip.label for clip in catalog.clips()} - {''}
    for label, error in catalog.unclear_labels.items():
        if label in labels and class_key(label) not in listed:
            raise error
    if numbered:
        catalog.classes = list(numbered.values())
    by_key = {class_key(name): name for name in catalog.classes}
    names: dict[str, str | None] = {'': ''}
    for label in labels:
        by_number = None if (number := whole_number(label)) is None else numbered.get(number)
        names[label] = by_key.get(class_key(label), by_number)
    if unknown := sorted(label for label, name in names.items() if name is None):
        source = label_map or 'The list of classes'
        raise InputError(f'{source} lacks the class {", ".join(map(repr, unknown[:5]))}.')
    for clips in catalog.subsets.values():
        clips[:] = [clip._replace(label=str(names[clip.label])) for clip in clips]
    _detect_several_labels(catalog)
