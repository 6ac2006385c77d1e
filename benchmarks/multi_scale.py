"""What `MultiScale` with three scales costs beside its stock backbone, on a CPU in float32.

python -m benchmarks.multi_scale --threads 2
python -m benchmarks.multi_scale TSM X3D --threads 1
"""

import argparse
from collections.abc import Callable

import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from msrf_mmaction.apis.shipped_configs import find_config

from .timing import print_row, print_setting, race

# Each family's stock config, and one clip as its backbone gets it.
FAMILIES = {
    'TSN': ('tsn_imagenet-pretrained-r50_8xb32-1x1x8-100e_kinetics400-rgb', (8, 3, 224, 224)),
    'TSM': ('tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb', (8, 3, 224, 224)),
    'C2D': ('c2d_r50-in1k-pre_8xb32-8x8x1-100e_kinetics400-rgb', (1, 3, 8, 224, 224)),
    'I3D': ('i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb', (1, 3, 32, 224, 224)),
    'SlowOnly': ('slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb', (1, 3, 4, 224, 224)),
    'SlowFast': ('slowfast_r50_8xb8-4x16x1-256e_kinetics400-rgb', (1, 3, 32, 224, 224)),
    'R(2+1)D': ('r2plus1d_r34_8xb8-8x8x1-180e_kinetics400-rgb', (1, 3, 8, 224, 224)),
    'PoseC3D': ('slowonly_r50_8xb16-u48-240e_ntu60-xsub-keypoint', (1, 17, 48, 56, 56)),
    'CSN': (
        'ircsn_ig65m-pretrained-r50-bnfrozen_8xb12-32x2x1-58e_kinetics400-rgb',
        (1, 3, 32, 224, 224),
    ),
    'X3D': ('x3d_s_13x6x1_facebook-kinetics400-rgb', (1, 3, 13, 160, 160)),
    'MobileNetV2': (
        'tsm_imagenet-pretrained-mobilenetv2_8xb16-1x1x8-100e_kinetics400-rgb',
        (8, 3, 224, 224),
    ),
}


def make_step(network: torch.nn.Module, x: torch.Tensor, training: bool) -> Callable[[], None]:
    """One forward and backward pass, or one inference pass."""
    network.train(training)

    def step() -> None:
        with torch.set_grad_enabled(training):
            output = network(x)
        if training:
            parts = output if isinstance(output, tuple) else [output]
            sum(part.square().mean() for part in parts).backward()
            network.zero_grad()

    return step


def compare(family: str, batch: int, rounds: int) -> list[float]:
    """Return the stock seconds and our cost relative to them, for inference and for training."""
    name, (rows, *shape) = FAMILIES[family]
    stock = Config.fromfile(find_config(name)).model.backbone.to_dict() | {'pretrained': None}
    ours = stock | {'type': 'MultiScale', 'base': stock['type']}
    networks = {'stock': MODELS.build(stock), 'ours': MODELS.build(ours)}
    x, results = torch.randn(batch * rows, *shape), []
    for training in (False, True):
        steps = {side: make_step(network, x, training) for side, network in networks.items()}
        seconds = race(steps, rounds)
        results += [seconds['stock'], seconds['ours'] / seconds['stock']]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument('families', nargs='*', help=f'default: {" ".join(FAMILIES)}')
    parser.add_argument('--threads', type=int, default=torch.get_num_threads())
    parser.add_argument('--batch', type=int, default=1)
    parser.add_argument('--rounds', type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(FAMILIES):
        parser.error(f'there is no family {min(unknown)}. Choose from: {" ".join(FAMILIES)}')
    init_default_scope('mmaction')
    torch.set_num_threads(arguments.threads)
    print_setting('torch', 'numba', 'mmaction2')
    print(f'Threads: {arguments.threads}. Batch size: {arguments.batch}.\n')
    print_row('Backbone', 'Stock inference, s', 'Our cost', 'Stock training, s', 'Our cost')
    for family in arguments.families or FAMILIES:
        print_row(family, *compare(family, arguments.batch, arguments.rounds))


if __name__ == '__main__':
    main()
