"""The arguments and printed summary of `msrf prepare`."""

import argparse
import shlex
from collections import defaultdict
from typing import Any

from tabulate import tabulate

from ..apis.prepare import PreparedData, prepare
from ..apis.prepare.config import RECIPES, SMALL_DATASET
from .subcommands import add_command, given_options

_EXAMPLES = """\
  msrf prepare my_videos                       a folder for each class
  msrf prepare my_videos --folders group/class a folder for each person, with the classes inside
  msrf prepare my_videos labels.csv            a table with the columns video and label
  msrf prepare my_videos --skeletons skeletons.pkl
  msrf prepare UCF-101 ucfTrainTestlist
  msrf prepare hmdb51_org testTrainMulti_7030_splits
  msrf prepare k400 train.csv val.csv --repack
"""
_SHOWN = 5
_IMBALANCE = 3  # warn if the largest class is this many times the size of the smallest


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'prepare',
        run,
        summary='make lists and a config from videos',
        description='Check the videos, and write lists, a label map and a config that is ready '
        'to train.\nThe videos are never changed.',
        examples=_EXAMPLES,
        api_defaults=True,
    )
    add = parser.add_argument
    add('videos', metavar='VIDEOS', help='the folder that holds the videos, at any depth')
    add(
        'annotations',
        metavar='ANNOTATIONS',
        nargs='*',
        help='official splits or CSVs, or your tables (default: each folder is a class)',
    )
    add('--out', metavar='FOLDER', help="where to write (default: data/<the dataset's name>)")
    add('--label-map', metavar='FILE', help='the class names, one per line, in label order')
    add('--skeletons', metavar='FILE', help='poses from `msrf poses`, for a two-stream config')
    add('--recipe', choices=RECIPES, help=f'default: small up to {SMALL_DATASET:,} training videos')
    add(
        '--flip',
        action=argparse.BooleanOptionalAction,
        help="mirror clips (default: unless a class's name says left, right or clockwise)",
    )
    add('--renumber', action='store_true', help='number only the classes that have videos')
    add('--workers', type=int, metavar='N', help='worker processes (default: one per core)')
    add = parser.add_argument_group('your own dataset').add_argument
    add('--val-share', type=float, metavar='X', help='validation fraction (default: 0.2)')
    add('--test-share', type=float, metavar='X', help='test fraction (default: 0)')
    add('--seed', type=int, metavar='N', help='random seed of the split (default: 0)')
    add('--new-split', action='store_true', help='let earlier training videos leave training')
    add('--folders', metavar='LEVELS', help='class, group or any for each level, as in group/class')
    add('--video-column', metavar='NAME', help='the heading of the column of videos')
    add('--label-column', metavar='NAME', help='the heading of the column of labels')
    add(
        '--ignore-columns',
        metavar='NAME',
        nargs='+',
        action='extend',
        help='columns not to read, by heading or by number from 1',
    )
    add = parser.add_argument_group('faster training').add_argument
    add('--repack', action='store_true', help='train on small copies that decode quickly')
    add('--short-side', type=int, metavar='PIXELS', help='short side of the copies (default: 256)')


def _first_few(names: tuple[str, ...]) -> str:
    return ', '.join(names[:_SHOWN]) + (', ...' if len(names) > _SHOWN else '')


def _classes_without(subset: str, classes: tuple[str, ...]) -> str:
    return f'No {subset} video for {len(classes)} of the classes: {_first_few(classes)}'


def _class_table(data: PreparedData) -> str:
    """A row for each class that has videos, and a column for each subset."""
    columns = [subset.videos_by_class for subset in data.subsets.values()]
    # The names come last, where long ones and wide characters cannot shift the numbers.
    rows = [
        [*(f'{counts[label]:,}' for counts in columns), label]
        for label in data.classes
        if any(counts[label] for counts in columns)
    ]
    headings, align = [*data.subsets, 'class'], ['right'] * len(columns) + ['left']
    return tabulate(rows, headings, 'plain', disable_numparse=True, colalign=align)


def _balance_remarks(data: PreparedData) -> list[str]:
    # The official splits have similar class counts, so check only the first.
    train, val = (
        next((s.videos_by_class for name, s in data.subsets.items() if name.startswith(role)), {})
        for role in ('train', 'val')
    )
    trained = sorted(filter(train.get, train), key=train.__getitem__)
    remarks = []
    if trained and train[common := trained[-1]] >= _IMBALANCE * train[rare := trained[0]]:
        remarks.append(
            f'The classes are imbalanced: {common} has {train[common]:,} training videos and '
            f'{rare} has {train[rare]:,}. Top-1 accuracy can hide a rare class that is never '
            'found, so look at the mean class accuracy too.'
        )
    if unscored := tuple(label for label in trained if val.get(label) == 0):
        remarks.append(_classes_without('validation', unscored))
    return remarks


def describe(data: PreparedData) -> str:
    lines = [f'{len(data.classes)} classes: {_first_few(data.classes)}', _class_table(data)]
    for name, subset in data.subsets.items():
        annotated = '' if subset.annotated is None else f' of {subset.annotated:,}'
        lines.append(f'{name}: {subset.videos:,}{annotated} videos')
    by_cause = defaultdict(list)
    for cause, video in data.left_out:
        by_cause[cause].append(video)
    for cause, videos in by_cause.items():
        lines += [f'{len(videos):,} {cause}:', *(f'  {video}' for video in videos[:_SHOWN])]
        if len(videos) > _SHOWN:
            lines.append(f'  ... all are in {data.report}')
    can_train = len(data.untrained_classes) < len(data.classes)
    if can_train and data.untrained_classes:
        lines.append(_classes_without('training', data.untrained_classes))
    lines += [*_balance_remarks(data), *data.notes]
    if not data.mirrored:
        lines.append('Clips are not mirrored, so that left and right stay apart.')
    config = shlex.quote(str(data.config))
    command = f'train {config}' if can_train else f'test {config} CHECKPOINT'
    return '\n'.join([*lines, f'Next: msrf {command}'])


def run(arguments: argparse.Namespace) -> None:
    print(describe(prepare(**given_options(arguments))))
