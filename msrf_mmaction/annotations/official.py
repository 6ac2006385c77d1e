"""Reading the official annotations of UCF101, HMDB51 and Kinetics."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from .catalog import SUBSETS, Catalog, Clip, subset_in_name, subset_named
from .label_maps import classes_among, read_label_map
from .tables import Row, Table, read_table
from .video_files import VideoFinder

CLASS_COUNTS = {'ucf101': (101,), 'hmdb51': (51,), 'kinetics': (400, 600, 700)}
UCF101_LIST = re.compile(r'(train|test)list0([123])\.txt')
HMDB51_LIST = re.compile(r'(.+)_test_split([123])\.txt')
_HMDB51_SUBSETS = {'0': None, '1': 'train', '2': 'val'}


def _locate(finder: VideoFinder, names: Iterable[str]) -> str | None:
    # Official names are unique, so several files with one name are copies of the same clip.
    return next((found[0] for found in map(finder.find, names) if found), None)


def _in_official_order(labels: Iterable[str]) -> list[str]:
    # MMAction2 sorts by folder name, in which spaces are underscores.
    return sorted(classes_among(labels), key=lambda name: name.replace(' ', '_'))


def read_ucf101(lists: Sequence[Path], finder: VideoFinder) -> Catalog:
    """Read trainlist01.txt and its siblings. The test lists become 'val', as in MMAction2."""
    subsets = {}
    for path in lists:
        [(part, split)] = UCF101_LIST.findall(path.name)
        subsets[f'{"train" if part == "train" else "val"}_split_{split}'] = [
            Clip(row.video, _locate(finder, [row.video, name]), label)
            for row in read_table(path).rows
            for label, _, name in [row.video.replace('\\', '/').partition('/')]
        ]
    classes = list(read_label_map(lists[0].with_name('classInd.txt')).values())
    return Catalog(subsets, classes, 'ucf101')


def read_hmdb51(lists: Sequence[Path], finder: VideoFinder) -> Catalog:
    """Read <class>_test_split1.txt and its siblings."""
    subsets, labels = defaultdict(list), []
    for path in lists:
        [(label, split)] = HMDB51_LIST.findall(path.name)
        labels.append(label)
        table = read_table(path)
        for row in table.rows:
            if row.label not in _HMDB51_SUBSETS:
                raise table.error(row.line, 'expected 0 (unused), 1 (train) or 2 (test) here.')
            if subset := _HMDB51_SUBSETS[row.label]:
                name = f'{label}/{row.video}'
                clip = Clip(name, _locate(finder, [name, row.video]), label)
                subsets[f'{subset}_split_{split}'].append(clip)
    return Catalog(dict(subsets), _in_official_order(labels), 'hmdb51')


def is_kinetics(table: Table) -> bool:
    has_times = {'start', 'end'} <= table.columns.keys()
    return has_times and 'youtube' in table.headings[table.columns['video']].lower()


def _kinetics_clip(table: Table, row: Row, finder: VideoFinder) -> Clip:
    if not row.label:
        raise table.error(row.line, f'{row.video} has no label. Use the CSVs that have labels.')
    times = [row.cells[table.columns[role]] for role in ('start', 'end')]
    try:
        start, end = (int(float(time)) for time in times)
    except (ValueError, OverflowError):
        raise table.error(row.line, f'expected two times in seconds, not {times}.') from None
    name = f'{row.video}_{start:06d}_{end:06d}'
    file = _locate(finder, [name, f'{row.video}_{start}_{end}', row.video, f'v_{row.video}'])
    return Clip(name, file, row.label, seconds=end - start)


def read_kinetics(tables: Sequence[Table], finder: VideoFinder) -> Catalog:
    """Read the CSVs. A row's subset is in its `split` column or else in the file's name."""
    subsets = defaultdict(list)
    for table in tables:
        in_name = subset_in_name(table.path)
        for row in table.rows:
            subset = subset_named(row.split) if row.split else in_name
            if subset is None:
                raise table.error(row.line, f"expected a 'split' among {', '.join(SUBSETS)}.")
            subsets[subset].append(_kinetics_clip(table, row, finder))
    labels = (clip.label for clips in subsets.values() for clip in clips)
    return Catalog(dict(subsets), _in_official_order(labels), 'kinetics')
