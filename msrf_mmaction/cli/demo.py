"""The arguments and output of `msrf demo`."""

import argparse
from typing import Any


def add_parser(commands: Any) -> None:
    description = 'Generate stick-figure videos, train a narrow MSRFNet on them and test it.'
    parser = commands.add_parser('demo', description=description)
    parser.add_argument('--work-dir', default='work_dirs/demo', help='default: %(default)s')
    parser.add_argument('--two-stream', action='store_true', help='train on RGB and skeletons')
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from ..apis.demo import run_demo

    print(f'Generating videos in {arguments.work_dir}', flush=True)
    metrics = run_demo(arguments.work_dir, two_stream=arguments.two_stream)
    print(f'Top-1 accuracy on unseen videos: {metrics["acc/top1"]:.1%}')
    if arguments.two_stream:
        print(f'RGB alone: {metrics["acc/rgb_top1"]:.1%}')
        print(f'Skeleton alone: {metrics["acc/skeleton_top1"]:.1%}')
