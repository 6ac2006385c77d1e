"""`msrf demo`."""

import argparse
from typing import Any

from ..apis.demo import run_demo


def add_parser(commands: Any) -> None:
    summary = 'generate stick-figure videos, train a narrow MSRFNet on them and test it'
    parser = commands.add_parser('demo', help=summary, description=summary)
    parser.add_argument('--work-dir', default='work_dirs/demo', help='default: %(default)s')
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    print(f'Generating videos in {arguments.work_dir}', flush=True)
    print(f'Top-1 accuracy on unseen videos: {run_demo(arguments.work_dir):.1%}')
