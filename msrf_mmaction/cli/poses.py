"""The arguments and output of `msrf poses`."""

import argparse
import sys
from typing import Any

from ..core.errors import InputError
from .pose_options import SIZES
from .subcommands import add_command, given_options

_EXAMPLES = """\
  msrf poses my_videos                               YOLOX and RTMPose, into skeletons.pkl
  msrf poses clip.mp4 --model rtmo --size small      a one-stage model, faster on crowds
  msrf poses train.txt val.txt --root my_videos      with labels, and a split for each list
  msrf poses k400 --out k400_skeletons               a folder with a file per video
  msrf poses my_videos --model hrnet.py --checkpoint hrnet.pth       any mmpose model
  msrf poses my_videos --model pose.onnx --detector yolox.onnx       no download
"""


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'poses',
        run,
        description="Estimate the pose of everyone in every frame, and write MMAction2's skeleton "
        'format.\nRun the same command again to resume, or to add new videos.',
        examples=_EXAMPLES,
        api_defaults=True,
    )
    add = parser.add_argument
    add('sources', metavar='SOURCE', nargs='+', help='a video, a folder, or a list (.txt, .csv)')
    add('--out', metavar='PATH', help='a .pkl file, or a folder (default: skeletons.pkl)')
    add('--root', metavar='FOLDER', help="base folder of a list's paths (default: the list's own)")
    add('--threshold', type=float, metavar='X', help='minimum score of a person (default: 0.5)')
    add('--max-people', type=int, metavar='N', help='best-scoring people to keep (default: all)')
    add('--batch-size', type=int, metavar='N', help='frames or crops per batch (default: 16)')
    add('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')
    add = parser.add_argument_group('models').add_argument
    add('--model', help='rtmpose (default), rtmo, an ONNX export, or an mmpose config')
    add('--size', choices=SIZES, help='size of the published models (default: medium)')
    add('--checkpoint', metavar='FILE', help='the weights for an mmpose config')
    add('--detector', metavar='FILE', help='YOLOX as ONNX, or an mmdet config (default: YOLOX)')
    add('--detector-checkpoint', metavar='FILE', help='the weights for an mmdet config')


def run(arguments: argparse.Namespace) -> None:
    from ..apis.poses import extract_poses

    try:
        report = extract_poses(**given_options(arguments))
    except KeyboardInterrupt:
        print('\nStopped. The same command resumes.', file=sys.stderr)
        sys.exit(130)
    if report.estimated or report.reused:
        print(f'{report.out}: {report.estimated:,} videos estimated, {report.reused:,} reused.')
    if report.nobody:
        print(f'Nobody was found in {len(report.nobody):,} videos, such as {report.nobody[0]!r}.')
    if report.failed:
        raise InputError(f'{len(report.failed):,} videos were skipped. Each is named above.')
