"""The arguments and printed summary of `msrf prepare`."""

import argparse
import shlex
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from tabulate import tabulate

from ..annotations.spans import TIME_UNITS
from ..apis.recipes import IMBALANCE, RECIPES, SMALL_DATASET
from .subcommands import add_command, given_options

if TYPE_CHECKING:
    from ..apis.prepare import PreparedData

_EXAMPLES = """\
  msrf prepare my_videos                       a folder for each class
  msrf prepare my_videos --folders group/class a folder for each person, with the classes inside
  msrf prepare my_videos labels.csv            a table with the columns video and label
  msrf prepare recordings events.csv           a table with video, label, start and end
  msrf prepare my_videos --backbone facebook/dinov2-base
  msrf prepare my_videos --skeletons skeletons.pkl
  msrf prepare UCF-101 ucfTrainTestlist
  msrf prepare hmdb51_org testTrainMulti_7030_splits
  msrf prepare k400 train.csv val.csv --repack
"""
_SHOWN = 5


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'prepare',
        run,
        description='Check the videos, and write lists, a label map and a config that is ready '
        'to train.\nThe videos are never changed.',
        examples=_EXAMPLES,
        api_defaults=True,
    )
    add = parser.add_argument
    add('videos', metavar='VIDEOS', help='the folder of videos or folders of frames, at any depth')
    add(
        'annotations',
        metavar='ANNOTATIONS',
        nargs='*',
        help='official splits or CSVs, or your tables or exports (default: each folder is a class)',
    )
    add('--out', metavar='FOLDER', help="where to write (default: data/<the dataset's name>)")
    add('--label-map', metavar='FILE', help='the class names, one per line, in label order')
    add('--skeletons', metavar='FILE', help='poses from `msrf poses`, for a two-stream config')
    add('--recipe', choices=RECIPES, help=f'default: small up to {SMALL_DATASET:,} training videos')
    add(
        '--backbone',
        metavar='NAME',
        help="the small recipe's frozen model: a timm or zoo name, or a checkpoint",
    )
    add(
        '--flip',
        action=argparse.BooleanOptionalAction,
        help='mirror clips in the full recipe (default: unless a class names a direction)',
    )
    add('--renumber', action='store_true', help='number only the classes that have videos')
    add('--workers', type=int, metavar='N', help='worker processes (default: one per core)')
    add = parser.add_argument_group('your own dataset').add_argument
    add(
        '--val-share',
        type=float,
        metavar='X',
        help='validation fraction (default: the small recipe cross-validates; otherwise 0.2)',
    )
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
    add('--time-unit', choices=TIME_UNITS, help="the unit of a table's times, where it is unclear")
    add('--frame-rate', type=float, metavar='FPS', help='the rate at which a table counts frames')
    add = parser.add_argument_group('faster training').add_argument
    add('--repack', action='store_true', help='train on small copies that decode quickly')
    add('--short-side', type=int, metavar='PIXELS', help='short side of the copies (default: 256)')


def _first_few(names: tuple[str, ...]) -> str:
    return ', '.join(names[:_SHOWN]) + (', ...' if len(names) > _SHOWN else '')


def _classes_without(subset: str, classes: tuple[str, ...]) -> str:
    return f'No {subset} video for {len(classes)} of the classes: {_first_few(classes)}'


def _class_table(data: 'PreparedData') -> str:
    """A row for each class that has videos, and a column for each subset."""
    columns = [subset.videos_by_class for subset in data.used_subsets.values()]
    # The names come last, where long ones and wide characters cannot shift the numbers.
    rows = [
        [*(f'{counts[label]:,}' for counts in columns), label]
        for label in data.classes
        if any(counts[label] for counts in columns)
    ]
    headings, align = [*data.used_subsets, 'class'], ['right'] * len(columns) + ['left']
    if data.has_spans:
        headings[-1] = 'events of the class'
    return tabulate(rows, headings, 'plain', disable_numparse=True, colalign=align)


def _balance_remarks(data: 'PreparedData') -> list[str]:
    # The official splits have similar class counts, so check only the first.
    train, val = (
        next(
            (s.videos_by_class for name, s in data.used_subsets.items() if name.startswith(role)),
            {},
        )
        for role in ('train', 'val')
    )
    trained = sorted(filter(train.get, train), key=train.__getitem__)
    remarks = []
    if trained and train[common := trained[-1]] >= IMBALANCE * train[rare := trained[0]]:
        unit = 'events' if data.has_spans else 'videos'
        remarks.append(
            f'The classes are imbalanced: {common} has {train[common]:,} training {unit} and '
            f'{rare} has {train[rare]:,}. Overall accuracy can hide a rare class that is never '
            'found, so look at the scores by class too.'
        )
    if unscored := tuple(label for label in trained if val.get(label) == 0):
        remarks.append(_classes_without('validation', unscored))
    return remarks


def describe(data: 'PreparedData') -> str:
    count = f'{len(data.classes)} class{"es" * (len(data.classes) > 1)}'
    lines = [f'{count}: {_first_few(data.classes)}', _class_table(data)]
    unit = 'recordings' if data.has_spans else 'videos'
    for name, subset in data.used_subsets.items():
        annotated = '' if subset.annotated is None else f' of {subset.annotated:,}'
        noun = unit.removesuffix('s') if subset.videos == 1 and not annotated else unit
        lines.append(f'{name}: {subset.videos:,}{annotated} {noun}')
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
    if data.recipe == 'small' and can_train:
        lines.append(f'The model will learn from all training {unit}, and cross-validate on them.')
    elif not data.mirrored and can_train:
        lines.append('Clips are not mirrored, so that left and right stay apart.')
    config = shlex.quote(str(data.config))
    command = f'train {config}' if can_train else f'test {config} CHECKPOINT'
    return '\n'.join([*lines, f'Next: msrf {command}'])


def run(arguments: argparse.Namespace) -> None:
    from ..apis.prepare import prepare

    print(describe(prepare(**given_options(arguments))))
