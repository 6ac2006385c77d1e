"""The options of `msrf predict` and `msrf explain` that supply a model's poses."""

import argparse
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError

if TYPE_CHECKING:
    from ..runtime.video_model import Skeletons, VideoModel

SIZES = ('small', 'medium', 'large')


def add_pose_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group('poses, for a model that takes them').add_argument
    add('--skeletons', metavar='FILE', help='a file or folder (default: estimate the poses)')
    add('--pose-model', metavar='MODEL', help='each --pose-X is --X of `msrf poses`')
    add('--pose-size', choices=SIZES)
    add('--pose-checkpoint', metavar='FILE')
    add('--pose-detector', metavar='FILE')
    add('--pose-detector-checkpoint', metavar='FILE')
    add('--pose-threshold', type=float, metavar='X')
    add('--pose-max-people', type=int, metavar='N')


def chosen_skeletons(arguments: argparse.Namespace, trained: 'VideoModel') -> 'Skeletons':
    from ..apis.loading import estimator_on

    settings: dict[str, Any] = {
        name.removeprefix('pose_'): value
        for name, value in vars(arguments).items()
        if name.startswith('pose_') and value is not None
    }
    if settings and arguments.skeletons:
        raise InputError('--skeletons supplies the poses, so the --pose options do not apply.')
    if settings and trained.needs_skeletons:
        return estimator_on(trained.device, **settings)
    return arguments.skeletons
