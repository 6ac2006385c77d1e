"""The arguments and output of `msrf shots`."""

import argparse
import json
from bisect import bisect_left
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabulate import tabulate

from ..core.errors import InputError
from .subcommands import add_command, given_options

if TYPE_CHECKING:
    from ..apis.shots import FilledCache, VideoShots

_EXAMPLES = """\
  msrf shots clip.mp4                          its shots and their entropy
  msrf shots clip.mp4 --timeline shots.png --reconstruct short.mp4
  msrf shots clip.mp4 --weighting motion --json
  msrf shots train.txt --videos data/videos    fill the cache ahead of training
"""
_CUT_OPTIONS = {'threshold', 'flash_frames'}
_LIST_OPTIONS = {'videos', 'workers', 'filename_tmpl', 'start_index', 'with_offset'}
_VIDEO_OPTIONS = {'json', 'timeline', 'reconstruct', 'clip_len', 'weighting'}
_MAX_ERRORS_SHOWN = 10


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'shots',
        run,
        description='Find shots as ShotEntropySampleFrames does, and keep them in its cache.',
        examples=_EXAMPLES,
        api_defaults=True,
    )
    add = parser.add_argument
    add('source', metavar='VIDEO_OR_LIST', help='a video, or a list such as a .txt or .csv file')
    add('--cache-dir', metavar='FOLDER', help="default: msrf_mmaction/shots in the user's cache")
    add('--threshold', type=float, metavar='X', help='lower finds more cuts (default: 0.55)')
    add('--flash-frames', type=int, metavar='N', help='longest flash to ignore (default: 4)')
    add = parser.add_argument_group('for a video').add_argument
    add('--json', action='store_true', help='print JSON instead of a table')
    add('--timeline', metavar='PICTURE', help='draw the shots and the sampled frames')
    add('--reconstruct', metavar='VIDEO', help='write the frames that are kept, to a new file')
    add('--clip-len', type=int, metavar='N', help='frames in the clip (default: 16)')
    add('--weighting', choices=('entropy', 'motion'), help='default: entropy')
    add = parser.add_argument_group('for a list').add_argument
    add('--videos', metavar='FOLDER', help="base folder of the list's paths (default: .)")
    add('--workers', type=int, metavar='N', help='processes (default: one for each core)')
    add = parser.add_argument_group('for a list of raw frames, as in RawframeDataset').add_argument
    add('--filename-tmpl', metavar='PATTERN', help='default: img_{:05}.jpg')
    add('--start-index', type=int, metavar='N', help="the first frame's number (default: 1)")
    add('--with-offset', action='store_true', help='lines give an offset before the frame count')


def _table(video: 'VideoShots') -> str:
    headers = 'shot', 'first', 'last', 'entropy', 'kept', 'start (s)', 'end (s)', ''
    rows = []
    for number, (start, stop, entropy, main, seconds) in enumerate(video.shots, 1):
        kept = bisect_left(video.reconstructed, stop) - bisect_left(video.reconstructed, start)
        mark = 'highest entropy' if main else ''
        rows.append((number, start, stop - 1, entropy, kept, *seconds, mark))
    table = tabulate(rows, headers, 'plain', floatfmt='.2f')
    return f'{table}\nclip: {" ".join(map(str, video.clip))}'


def _report(filled: 'FilledCache') -> None:
    counts, errors = filled.shot_counts, filled.errors
    several = sum(count > 1 for count in counts)
    print(f'{len(counts):,} videos, {several:,} with more than one shot. Cache: {filled.folder}')
    if errors:
        listed = ''.join(f'\n  {error}' for error in errors[:_MAX_ERRORS_SHOWN])
        more = '\n  ...' if len(errors) > _MAX_ERRORS_SHOWN else ''
        advice = '' if counts else '\nDoes --videos name their folder?'
        raise InputError(f'{len(errors):,} could not be read:{listed}{more}{advice}')


def run(arguments: argparse.Namespace) -> None:
    from ..apis.poses.videos import LIST_SUFFIXES
    from ..apis.shots import describe_shots, fill_shot_cache

    options = given_options(arguments)
    source = options.pop('source')
    cuts = {name: options.pop(name) for name in options.keys() & _CUT_OPTIONS}
    is_list = Path(source).suffix.lower() in LIST_SUFFIXES
    if misplaced := options.keys() & (_VIDEO_OPTIONS if is_list else _LIST_OPTIONS):
        option, kind = min(misplaced).replace('_', '-'), 'list' if is_list else 'video'
        raise InputError(f'{source} is read as a {kind}, so --{option} does not apply.')
    if is_list:
        _report(fill_shot_cache(source, cuts=cuts, **options))
        return
    as_json = options.pop('json', False)
    video = describe_shots(source, cuts=cuts, **options)
    shots = [shot._asdict() for shot in video.shots]
    print(json.dumps({**video._asdict(), 'shots': shots}) if as_json else _table(video))
