"""`msrf prepare`"""

import argparse
import shlex
from collections import defaultdict
from typing import Any

from ..apis.prepare import PreparedData, prepare
from ..apis.prepare_config import RECIPES, SMALL_DATASET
from .subcommands import add_command, given_options

_EXAMPLES = """\
  msrf prepare my_videos                       a folder for each class
  msrf prepare my_videos labels.csv            a table with the columns video and label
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
    add('--label-map', metavar='FILE', help='every class, one on each line, in label order')
    add('--skeletons', metavar='FILE', help='poses from `msrf poses`, for a two-stream config')
    add('--recipe', choices=RECIPES, help=f'default: small up to {SMALL_DATASET:,} training videos')
    add(
        '--flip',
        action=argparse.BooleanOptionalAction,
        help="mirror clips (default: unless a class's name says left, right or clockwise)",
    )
    add('--renumber', action='store_true', help='number only the classes that have videos')
    add('--workers', type=int, metavar='N', help='processes (default: one for each core)')
    add = parser.add_argument_group('your own dataset').add_argument
    add('--val-share', type=float, metavar='X', help='set aside for validation (default: 0.2)')
    add('--test-share', type=float, metavar='X', help='set aside for testing (default: 0)')
    add('--seed', type=int, metavar='N', help='chooses what is set aside (default: 0)')
    add('--video-column', metavar='NAME', help="the heading of a table's videos")
    add('--label-column', metavar='NAME', help="the heading of a table's labels")
    add = parser.add_argument_group('faster training').add_argument
    add('--repack', action='store_true', help='write small copies that decode quickly; resumes')
    add('--short-side', type=int, metavar='PIXELS', help='size of the copies (default: 256)')


def _some(names: tuple[str, ...]) -> str:
    return ', '.join(names[:_SHOWN]) + (', ...' if len(names) > _SHOWN else '')


def describe(data: PreparedData) -> str:
    lines = [f'{len(data.classes)} classes: {_some(data.classes)}']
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
        untrained = data.untrained_classes
        lines.append(f'No training video for {len(untrained)} of the classes: {_some(untrained)}')
    if not data.mirrored:
        lines.append('Clips are not mirrored, so that left and right stay apart.')
    config = shlex.quote(str(data.config))
    lines.append(
        f'Next: msrf train {config}' if can_train else f'Next: msrf test {config} CHECKPOINT'
    )
    return '\n'.join(lines)


def run(arguments: argparse.Namespace) -> None:
    print(describe(prepare(**given_options(arguments))))
