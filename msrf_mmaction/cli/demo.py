"""The arguments and output of `msrf demo`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from .main import main


def add_parser(commands: Any) -> None:
    description = (
        'Generate stick-figure videos, train a narrow MSRFNet on them, test it, and detect events '
        'in a recording. Nothing is downloaded.'
    )
    parser = commands.add_parser('demo', description=description)
    parser.add_argument('--work-dir', default='work_dirs/demo', help='default: %(default)s')
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument('--two-stream', action='store_true', help='train on RGB and skeletons')
    mode.add_argument(
        '--tutorial-videos', metavar='FOLDER', help="only write the tutorials' videos, into FOLDER"
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    if arguments.tutorial_videos is None:
        _train_and_detect(Path(arguments.work_dir), arguments.two_stream)
    else:
        _write_tutorial_videos(Path(arguments.tutorial_videos))


def _write_tutorial_videos(folder: Path) -> None:
    from ..apis.demo import claim_folder, demo_set

    claim_folder(folder)
    demo_set.write_tutorial_set(folder)
    print(f"Wrote the tutorials' clips and recordings into {folder}")


def _train_and_detect(folder: Path, two_stream: bool) -> None:
    from ..apis.demo import demo_model, demo_set, run_demo

    print(f'Generating videos in {folder}, and training on them with two processes.', flush=True)
    metrics = run_demo(folder, two_stream=two_stream)
    print(f'Top-1 accuracy on unseen videos: {metrics["acc/top1"]:.1%}')
    if two_stream:
        print(f'RGB alone: {metrics["acc/rgb_top1"]:.1%}')
        print(f'Skeleton alone: {metrics["acc/skeleton_top1"]:.1%}')

    model, timeline = demo_model(folder, two_stream=two_stream), folder / 'timeline.png'
    # A window as long as an action would spread each event into the pauses around it.
    inputs = [model, folder / demo_set.RECORDING, '--window', 1]
    if two_stream:
        inputs += ['--skeletons', folder / demo_set.RECORDING_SKELETONS]
    else:  # at the default threshold, this model takes the end of some actions for a kick
        inputs += ['--threshold', 0.9]
    print(f'\nmsrf detect {shlex.join(map(str, inputs))}', flush=True)
    options = ['--truth', folder / demo_set.RECORDING_EVENTS, '--timeline', timeline]
    main(['detect', *map(str, inputs + options), '--device', 'cpu'])
    print(f'The true and the found events are drawn in {timeline}')
