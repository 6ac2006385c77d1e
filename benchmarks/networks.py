"""Our networks beside their plain versions on a CPU. Run alone, it times a size of your choice:

python -m benchmarks.networks msrf training bf16 --batch 12
python -m benchmarks.networks two-stream inference fp32 --batch 8 --memory
"""

import argparse
import multiprocessing
import resource
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import torch

from msrf_mmaction.models import MSRFP3DResNet, TwoStreamDilated3D

from .literal import PlainTwoStream, literal_network
from .timing import Row, print_row, print_setting, race

NETWORKS: dict[str, dict[str, Callable[..., torch.nn.Module]]] = {
    'msrf': {'literal': literal_network, 'ours': MSRFP3DResNet},
    'two-stream': {'plain `Conv3d`': PlainTwoStream, 'ours': TwoStreamDilated3D},
}
CLIP = {'msrf': (3, 4, 224), 'two-stream': (6, 16, 112)}
"""The papers' channels, frames and size."""
MODES, PRECISIONS = ('training', 'inference'), ('fp32', 'bf16')
UNTUNED = (
    (50, 1, 4, 224),
    (50, 1, 8, 224),
    (50, 1, 32, 112),
    (50, 8, 4, 112),
    (50, 1, 4, 320),
    (18, 8, 8, 112),
    (101, 2, 4, 160),
)
"""Depth, batch, frames and size."""


class Case(NamedTuple):
    model: str
    mode: str
    precision: str
    batch: int
    frames: int
    size: int

    def __str__(self) -> str:
        shape = f'{self.frames}x{self.size}x{self.size}'
        return f'{self.mode}, batch {self.batch} of {shape}, {self.precision}'


def make_step(network: torch.nn.Module, case: Case) -> Callable[[], None]:
    """One training step with the SGD update, or one inference pass."""
    training = case.mode == 'training'
    network.train(training)
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-4, momentum=0.9, weight_decay=1e-4)
    clips = torch.randn(case.batch, CLIP[case.model][0], case.frames, case.size, case.size)

    def step() -> None:
        autocast = torch.autocast('cpu', enabled=case.precision == 'bf16')
        with torch.set_grad_enabled(training), autocast:
            features = network(clips)
        if training:
            sum(part.float().square().mean() for part in features).backward()
            optimiser.step()
            optimiser.zero_grad()

    return step


def build(model: str, **options: object) -> dict[str, torch.nn.Module]:
    return {name: make(**options) for name, make in NETWORKS[model].items()}


def compare(title: str, networks: dict[str, torch.nn.Module], case: Case, rounds: int = 2) -> Row:
    """Time two networks, of which the first is the baseline."""
    seconds = race({name: make_step(network, case) for name, network in networks.items()}, rounds)
    times = (1000 * spent / case.batch for spent in seconds.values())
    return Row(f'{title}, {case}', next(iter(networks)), *times, 'clip')


def msrf_rows() -> Iterator[Row]:
    networks = {depth: build('msrf', depth=depth) for depth in (18, 50, 101)}
    for mode, precision in product(MODES, PRECISIONS):
        yield compare('ResNet-50', networks[50], Case('msrf', mode, precision, 4, 4, 224))
    for (depth, *shape), use in product(UNTUNED, zip(MODES, PRECISIONS[::-1], strict=True)):
        yield compare(f'ResNet-{depth}', networks[depth], Case('msrf', *use, *shape))
    yield compare('ResNet-50', networks[50], Case('msrf', 'inference', 'fp32', 1, 40, 224), 1)
    yield compare('ResNet-50', networks[50], Case('msrf', 'inference', 'bf16', 32, 4, 112), 1)
    narrow = build('msrf', depth=50, base_channels=16, stage_blocks=(1, 1, 2, 1))
    yield compare("The demo's width", narrow, Case('msrf', 'training', 'fp32', 10, 4, 80), 5)
    for count in (3, 8):
        rivals = {
            'ours with one scale': MSRFP3DResNet(depth=50, scales=1),
            'ours': MSRFP3DResNet(depth=50, scales=range(1, count + 1)),
        }
        yield compare(f'{count} scales', rivals, Case('msrf', 'training', 'bf16', 2, 4, 224))


def two_stream_rows() -> Iterator[Row]:
    networks = build('two-stream')
    for mode, precision in product(MODES, PRECISIONS):
        yield compare('Full width', networks, Case('two-stream', mode, precision, 2, 16, 112), 1)
    networks = build('two-stream', widths=(16, 32, 64, 64, 64, 128, 128))
    for use in zip(MODES, PRECISIONS[::-1], strict=True):
        yield compare('Widths 16 to 128', networks, Case('two-stream', *use, 2, 8, 160))
    narrowest = {'widths': (8, 16, 16, 32, 32, 32, 32)}
    case = Case('two-stream', 'training', 'bf16', 10, 6, 56)
    demo = build('two-stream', **narrowest, dilations=(1, 1, (1, 2, 2), 1, 1, 1, 1))
    yield compare("The demo's network", demo, case, 5)
    yield compare("The demo's widths, fully dilated", build('two-stream', **narrowest), case, 5)


def peak_megabytes(make: Callable[[], torch.nn.Module], case: Case) -> int:
    step = make_step(make(), case)
    step()
    step()  # the second step includes the optimiser's state
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model', choices=NETWORKS)
    parser.add_argument('mode', choices=MODES)
    parser.add_argument('precision', choices=PRECISIONS)
    parser.add_argument('--depth', type=int, default=50)
    parser.add_argument('--batch', type=int, default=4)
    parser.add_argument('--frames', type=int)
    parser.add_argument('--size', type=int)
    parser.add_argument('--threads', type=int, default=torch.get_num_threads())
    parser.add_argument('--rounds', type=int, default=3)
    parser.add_argument('--memory', action='store_true', help='measure peak memory instead')
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    _, frames, size = CLIP[args.model]
    shape = args.batch, args.frames or frames, args.size or size
    case = Case(args.model, args.mode, args.precision, *shape)
    options = {'depth': args.depth} if args.model == 'msrf' else {}

    print_setting('torch', 'numba')
    if not args.memory:
        row = compare(args.model, build(args.model, **options), case, args.rounds)
        print_row('Case', 'Peer', 'Peer, ms', 'Ours, ms', 'Per', 'Times as fast')
        return print_row(*row, row.peer_ms / row.our_ms)
    for name, make in NETWORKS[args.model].items():
        with multiprocessing.get_context('spawn').Pool(1) as fresh_process:
            peak = fresh_process.apply(peak_megabytes, (partial(make, **options), case))
        print_row(name, case, f'{peak} MB resident')


if __name__ == '__main__':
    main()
