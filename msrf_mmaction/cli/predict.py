"""`msrf predict`"""

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any, TextIO

from ..core.errors import InputError
from ..core.outputs import check_output
from .pose_options import add_pose_options, chosen_skeletons
from .streams import print_line, results_stream
from .subcommands import add_command

if TYPE_CHECKING:
    from ..apis.predict.results import Prediction

_EXAMPLES = """\
  msrf predict best.pth clip.mp4 more_videos           the top classes of each video
  msrf predict best.pth videos --json > labels.jsonl   a line of JSON for each
  msrf predict model.onnx videos --views 1             an exported model, on one view
  msrf predict two_stream.pth clip.mp4 --skeletons skeletons.pkl
  msrf predict best.pth match.mp4 --window 3 --stride 1 --captioned labelled.mp4
  msrf predict slowonly.pth clip.mp4 --config slowonly.py --label-map classes.txt
"""
_PREDICT_OPTIONS = ('top', 'views', 'window', 'stride', 'captioned', 'font')


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'predict',
        run,
        description='Print the likeliest classes of each video. No code in the checkpoint is run.\n'
        'An unreadable video does not stop the rest, and makes the exit status 1.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    model_help = 'an exported .onnx, or a checkpoint: a path, URL, Hugging Face id or zoo name'
    add('model', metavar='MODEL', help=model_help)
    add('videos', metavar='VIDEO', nargs='+', help='a video, or a folder of them at any depth')
    add('--json', action='store_true', help='print a line of JSON for each video or window')
    add('--top', type=int, default=5, metavar='N', help='classes to list (default: 5)')
    add('--views', metavar='CLIPS[xCROPS]', help='fewer are faster (default: as in testing)')
    add('--by-shots', action='store_true', help='weigh the shots of edited videos by confidence')
    add('--features', metavar='FILE', help="save each clip's features in an .npz file")
    add('--config', metavar='FILE', help="replaces the checkpoint's config; it is run as Python")
    add('--label-map', metavar='FILE', help="class names, in place of the checkpoint's")
    add('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')
    add = parser.add_argument_group('long videos').add_argument
    add('--window', type=float, metavar='SECONDS', help='label each window of this length')
    add('--stride', type=float, metavar='SECONDS', help='from start to start (default: --window)')
    add('--captioned', metavar='PATH', help='write a labelled copy: a new video, or a folder')
    add('--font', metavar='FILE', help='for the captions (default: DejaVu Sans)')
    add_pose_options(parser)


def describe(prediction: 'Prediction') -> str:
    when = ' {:.2f}-{:.2f} s'.format(*prediction.span.seconds) if prediction.span else ''
    scores = ', '.join(f'{label} {score:.3f}' for label, score in prediction.top)
    return f'{prediction.video}{when}: {scores}'


def _print_predictions(arguments: argparse.Namespace, out: TextIO) -> None:
    from ..apis.loading import load_model
    from ..apis.predict import predict
    from ..apis.predict.feature_files import save_features
    from ..apis.predict.results import Failure

    if arguments.features:
        check_output(arguments.features, ['.npz'])
    trained = load_model(
        arguments.model,
        config=arguments.config,
        device=arguments.device,
        label_map=arguments.label_map,
    )
    if arguments.by_shots:
        from ..apis.predict.by_shots import by_shots  # it loads torch

        trained = by_shots(trained)
    skeletons = chosen_skeletons(arguments, trained)
    options = {name: getattr(arguments, name) for name in _PREDICT_OPTIONS}
    options |= {'features': bool(arguments.features), 'progress': sys.stderr.isatty()}
    failures, with_features = 0, []
    for result in predict(trained, arguments.videos, skeletons=skeletons, **options):
        if isinstance(result, Failure):
            failures += 1
            print_line(f'Skipped {result.error}', sys.stderr)
        else:
            line = json.dumps(result.as_json()) if arguments.json else describe(result)
            print_line(line, out)
            if arguments.features:
                with_features.append(result)
    if with_features:
        save_features(with_features, arguments.features)
    if failures:
        raise InputError(f'{failures:,} of the inputs failed. The reasons are above.')


def run(arguments: argparse.Namespace) -> None:
    with results_stream() as out:
        _print_predictions(arguments, out)
