"""`msrf predict`"""

import argparse
import json
import sys
from typing import Any, TextIO

from ..apis.predict import predict
from ..apis.predict.results import Failure, Prediction
from ..apis.trained import load_trained
from ..core.errors import InputError
from .pose_options import add_pose_options, chosen_skeletons
from .streams import print_line, results_stream
from .subcommands import add_command

_EXAMPLES = """\
  msrf predict best.pth clip.mp4 more_videos           the top classes of each video
  msrf predict best.pth videos --json > labels.jsonl   a line of JSON for each
  msrf predict two_stream.pth clip.mp4 --skeletons skeletons.pkl
  msrf predict best.pth match.mp4 --window 3 --stride 1 --captioned labelled.mp4
  msrf predict slowonly.pth clip.mp4 --config slowonly.py --label-map classes.txt
"""
_PREDICT_OPTIONS = ('top', 'window', 'stride', 'captioned', 'font')


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'predict',
        run,
        summary='label videos with a trained model',
        description='Print the likeliest classes of each video. No code in the checkpoint is run.\n'
        'An unreadable video does not stop the rest, and makes the exit status 1.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    add('checkpoint', metavar='CHECKPOINT', help='a path, URL, Hugging Face id or zoo name')
    add('videos', metavar='VIDEO', nargs='+', help='a video, or a folder of them at any depth')
    add('--json', action='store_true', help='print a line of JSON for each video or window')
    add('--top', type=int, default=5, metavar='N', help='classes to list (default: 5)')
    add('--config', metavar='FILE', help="replaces the checkpoint's config; it is run as Python")
    add('--label-map', metavar='FILE', help="class names, in place of the checkpoint's")
    add('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')
    add = parser.add_argument_group('long videos').add_argument
    add('--window', type=float, metavar='SECONDS', help='label each window of this length')
    add('--stride', type=float, metavar='SECONDS', help='from start to start (default: --window)')
    add('--captioned', metavar='PATH', help='write a labelled copy: a new video, or a folder')
    add('--font', metavar='FILE', help='for the captions (default: DejaVu Sans)')
    add_pose_options(parser)


def describe(prediction: Prediction) -> str:
    when = ' {:.2f}-{:.2f} s'.format(*prediction.span.seconds) if prediction.span else ''
    scores = ', '.join(f'{label} {score:.3f}' for label, score in prediction.top)
    return f'{prediction.video}{when}: {scores}'


def _print_predictions(arguments: argparse.Namespace, out: TextIO) -> None:
    trained = load_trained(
        arguments.checkpoint,
        config=arguments.config,
        device=arguments.device,
        label_map=arguments.label_map,
    )
    skeletons = chosen_skeletons(arguments, trained)
    options = {name: getattr(arguments, name) for name in _PREDICT_OPTIONS}
    failures = 0
    for result in predict(trained, arguments.videos, skeletons=skeletons, progress=True, **options):
        if isinstance(result, Failure):
            failures += 1
            print_line(f'Skipped {result.error}', sys.stderr)
        else:
            line = json.dumps(result.as_json()) if arguments.json else describe(result)
            print_line(line, out)
    if failures:
        raise InputError(f'{failures:,} of the inputs failed. The reasons are above.')


def run(arguments: argparse.Namespace) -> None:
    with results_stream() as out:
        _print_predictions(arguments, out)
