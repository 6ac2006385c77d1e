"""Ways to express the multi-scale layer in ONNX, timed in onnxruntime on ResNet-50 at 4x224x224.

python -m benchmarks.onnx_forms /tmp/forms    # exports the forms that the folder lacks, then times
"""

import argparse
import statistics
import time
from itertools import chain, product
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope
from torch import nn

from msrf_mmaction.apis.export import INPUT, to_onnx
from msrf_mmaction.apis.export_layers import ConvPerScale, folded_kernels
from msrf_mmaction.apis.export_network import Deployed, rewrite_in_2d
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.models.multi_scale_conv import MultiScaleConv3d
from tests.support import randomised

TAPS = list(product((-1, 0, 1), repeat=2))


def convolution(weight, bias, stride):
    kind = nn.Conv2d if weight.dim() == 4 else nn.Conv3d
    size = tuple(weight.shape[2:])
    layer = kind(weight.shape[1], len(weight), size, stride, [side // 2 for side in size])
    layer.weight.data, layer.bias.data = weight.contiguous(), bias
    return layer


def sparse_kernel(kernels, bias, stride):
    """One 7x7 kernel, of whose 49 taps 25 are used."""
    reach = max(kernels)
    dense = torch.zeros(*kernels[reach].shape[:-2], 2 * reach + 1, 2 * reach + 1)
    for dilation, kernel in kernels.items():
        taps = slice(reach - dilation, reach + dilation + 1, dilation)
        dense[..., taps, taps] += kernel
    return convolution(dense, bias, stride)


class ShiftedSum(nn.Module):
    """The fast path's method: add the shifted inputs of each tap, then multiply once."""

    def __init__(self, kernels, bias, stride):
        super().__init__()
        first = kernels[min(kernels)]
        others = [axis for axis in range(first.dim()) if axis != 1]
        shares = [(k * first).sum(others) / first.square().sum(others) for k in kernels.values()]
        self.shares = nn.ParameterList(share.view(-1, *[1] * (first.dim() - 2)) for share in shares)
        self.dilations, self.step = tuple(kernels), stride[-1]
        matrix = torch.cat([first[..., i + 1, j + 1, None, None] for i, j in TAPS], 1)
        self.product = convolution(matrix, bias, 1)

    def forward(self, x):
        (height, width), reach = map(int, x.shape[-2:]), max(self.dilations)
        padded = F.pad(x, [reach] * 4)
        weighted = [padded * share for share in self.shares]

        def tap(i, j):
            parts = (
                each[
                    ...,
                    reach + i * d : reach + i * d + height : self.step,
                    reach + j * d : reach + j * d + width : self.step,
                ]
                for d, each in zip(self.dilations, weighted, strict=True)
            )
            return sum(parts, start=next(parts))

        return self.product(torch.cat([tap(i, j) for i, j in TAPS], 1))


FORMS = {'three convolutions': None, 'sparse 7x7': sparse_kernel, 'shifted sum': ShiftedSum}
SHIPPED = '2D, three convolutions'
NAMES = [f'{layers}, {form}' for layers in ('3D', '2D') for form in FORMS]


def network_in(name, model, example):
    layers, form = name[:2], FORMS[name[4:]]
    network = Deployed(model)
    if layers == '2D':
        rewrite_in_2d(
            network,
            example,
            lambda kernels, *rest: (form if form and kernels.keys() - {1} else ConvPerScale)(
                kernels, *rest
            ),
        )
        return network
    net = network.model.backbone  # its own `forward` asks for channels-last, which ONNX lacks
    stages = [getattr(net, stage) for stage in net.res_layers]
    network.model.backbone = nn.Sequential(net.conv1, net.maxpool, *stages)
    for block in chain(*stages) if form else ():
        layer = block.conv2
        block.conv2 = nn.Sequential(form(*folded_kernels(layer), layer.conv.stride), layer.activate)
    return network.eval()


def export_missing(folder, names, example):
    init_default_scope('mmaction')
    torch.manual_seed(0)
    model = randomised(MODELS.build(Config.fromfile(find_config('msrf_k400')).model))
    model.cls_head.average_clips = 'score'  # random weights would saturate a softmax
    for layer in model.modules():
        if isinstance(layer, MultiScaleConv3d):
            layer.scale_weights.data.uniform_(0.1, 0.5)
    for name in names:
        if not (path := folder / f'{name}.onnx').exists():
            path.write_bytes(to_onnx(network_in(name, model, example), example, {0: 'batch'}))


def time_forms(folder, names, clips, threads, rounds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session's threads would otherwise spin on the next one's cores.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    sessions = {n: onnxruntime.InferenceSession(folder / f'{n}.onnx', options) for n in names}
    scores = {name: session.run(None, {INPUT: clips})[0] for name, session in sessions.items()}
    seconds = {name: [] for name in names}
    for _, name in product(range(rounds), names):
        start = time.perf_counter()
        sessions[name].run(None, {INPUT: clips})
        seconds[name].append(time.perf_counter() - start)
    print(f'onnxruntime {onnxruntime.__version__}, {threads} threads, batch {len(clips)}')
    first = names[0]
    for name in names:
        median = statistics.median(seconds[name])
        error = np.linalg.norm(scores[name] - scores[first]) / np.linalg.norm(scores[first])
        print(
            f'{name:<24} {1000 * median / len(clips):6.0f} ms a clip'
            f'  {statistics.median(seconds[first]) / median:5.2f} times  error {error:.0e}'
            f'  {(folder / f"{name}.onnx").stat().st_size / 1e6:4.0f} MB'
            f'{"  shipped" if name == SHIPPED else ""}'
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path)
    parser.add_argument('--forms', nargs='+', choices=NAMES, default=NAMES)
    parser.add_argument('--threads', type=int, default=torch.get_num_threads())
    parser.add_argument('--batch', type=int, default=1)
    parser.add_argument('--rounds', type=int, default=7, help='0 only exports')
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    clips = torch.rand(args.batch, 3, 4, 224, 224) * 255
    export_missing(args.folder, args.forms, clips[:1])
    if args.rounds:
        time_forms(args.folder, args.forms, clips.numpy(), args.threads, args.rounds)


if __name__ == '__main__':
    main()
