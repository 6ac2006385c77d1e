"""Our networks beside their plain versions on a CPU: time per clip and peak memory.

python -m benchmarks.networks msrf        # MSRFP3DResNet and the literal three-convolution network
python -m benchmarks.networks two-stream  # TwoStreamDilated3D and the same in plain Conv3d layers
"""

import argparse
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

from msrf_mmaction.models import MSRFP3DResNet, TwoStreamDilated3D

from .literal import PlainTwoStream, literal_network

NETWORKS: dict[str, dict[str, Callable[..., torch.nn.Module]]] = {
    'msrf': {
        'literal': literal_network,
        'sum': partial(MSRFP3DResNet, fusion='sum'),
        'learned': MSRFP3DResNet,
        'one scale': partial(MSRFP3DResNet, scales=(1,)),
        'eight scales': partial(MSRFP3DResNet, scales=range(1, 9)),
    },
    'two-stream': {'literal': PlainTwoStream, 'ours': TwoStreamDilated3D},
}
CLIP = {'msrf': (3, 4, 224), 'two-stream': (6, 16, 112)}
"""The papers' channels, frames and size."""


def make_step(name: str, mode: str, precision: str, args: argparse.Namespace) -> Callable[[], None]:
    """One training step with the SGD update, or one inference pass."""
    training = mode == 'training'
    network = NETWORKS[args.model][name](**{'depth': args.depth} if args.model == 'msrf' else {})
    network.train(training)
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-4, momentum=0.9, weight_decay=1e-4)
    channels, frames, size = CLIP[args.model]
    clips = torch.randn(
        batch_size(mode, args), channels, args.frames or frames, *[args.size or size] * 2
    )

    def step() -> None:
        autocast = torch.autocast('cpu', enabled=precision == 'bf16')
        with torch.set_grad_enabled(training), autocast:
            features = network(clips)
        if training:
            sum(part.float().square().mean() for part in features).backward()
            optimiser.step()
            optimiser.zero_grad()

    return step


def batch_size(mode: str, args: argparse.Namespace) -> int:
    return args.train_batch if mode == 'training' else args.test_batch


def race(steps: dict[str, Callable[[], None]], rounds: int) -> dict[str, float]:
    """Median seconds of each step. They take turns, so that drift hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(1 + rounds):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def peak_megabytes(name: str, mode: str, precision: str, args: argparse.Namespace) -> float:
    step = make_step(name, mode, precision, args)
    step()
    step()  # the second has the optimiser's state
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model', choices=NETWORKS)
    parser.add_argument('--depth', type=int, default=50)
    parser.add_argument('--frames', type=int)
    parser.add_argument('--size', type=int)
    parser.add_argument('--train-batch', type=int, default=12, help="the paper's, per process")
    parser.add_argument('--test-batch', type=int, default=10, help='ten crops of one video')
    parser.add_argument('--rounds', type=int, default=3)
    parser.add_argument(
        '--precision', nargs='+', default=['fp32', 'bf16'], choices=['fp32', 'bf16']
    )
    parser.add_argument(
        '--mode', nargs='+', default=['training', 'inference'], choices=['training', 'inference']
    )
    parser.add_argument('--networks', nargs='+', help='default: all of the model')
    parser.add_argument('--memory', action='store_true', help='measure peak memory instead')
    args = parser.parse_args()
    args.networks = args.networks or list(NETWORKS[args.model])

    print(f'torch {torch.__version__}, {torch.get_num_threads()} threads')
    for precision in args.precision:
        for mode in args.mode:
            print(f'\n{mode}, {precision}, batch {batch_size(mode, args)}', flush=True)
            if args.memory:
                for name in args.networks:
                    with multiprocessing.get_context('spawn').Pool(1) as fresh_process:
                        peak = fresh_process.apply(peak_megabytes, (name, mode, precision, args))
                    print(f'  {name:13}{peak:7.0f} MB resident')
                continue
            steps = {name: make_step(name, mode, precision, args) for name in args.networks}
            seconds = race(steps, args.rounds)
            for name, spent in seconds.items():
                line = f'  {name:13}{1000 * spent / batch_size(mode, args):7.0f} ms a clip'
                if 'literal' in seconds:
                    line += f'  {seconds["literal"] / spent:5.2f}x as fast as literal'
                if 'one scale' in seconds:
                    line += f'  {spent / seconds["one scale"]:5.2f}x the cost of one scale'
                print(line)


if __name__ == '__main__':
    main()
