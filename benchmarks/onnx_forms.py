"""Ways to express the multi-scale layer in ONNX, timed in onnxruntime on ResNet-50 at 4x224x224.

python -m benchmarks.onnx_forms /tmp/forms    # exports the forms that the folder lacks, then times
"""

import argparse
import tempfile
from functools import partial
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

from msrf_mmaction.apis.export.graph import to_onnx, with_one_output
from msrf_mmaction.apis.export.layers import Sum, convolution, folded_kernel, gather_then_multiply
from msrf_mmaction.apis.export.network import ExportNetwork, rewrite_in_2d
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.models.multi_scale_conv import MultiScaleConv3d
from tests.support import randomised

from .timing import Row, race

TAPS = list(product((-1, 0, 1), repeat=2))


def conv_2d_or_3d(weight, bias, stride, dilation=1):
    if weight.dim() == 4:
        return convolution(weight, bias, dilation, stride=stride)
    size = tuple(weight.shape[2:])
    padding = [side // 2 * dilation for side in size]
    layer = nn.Conv3d(weight.shape[1], len(weight), size, stride, padding, (1, dilation, dilation))
    layer.weight.data, layer.bias.data = weight.contiguous(), bias
    return layer


def per_scale(kernel):
    """The paper's form."""
    return Sum(
        conv_2d_or_3d(kernel.at(d), kernel.bias * (d == 1), kernel.stride, d) for d in kernel.shares
    )


def sparse_kernel(kernel):
    """One 7x7 kernel, of whose 49 taps 25 are used."""
    reach = max(kernel.shares)
    dense = torch.zeros(*kernel.weight.shape[:-2], 2 * reach + 1, 2 * reach + 1)
    for dilation in kernel.shares:
        taps = slice(reach - dilation, reach + dilation + 1, dilation)
        dense[..., taps, taps] += kernel.at(dilation)
    return conv_2d_or_3d(dense, kernel.bias, kernel.stride)


class ShiftedSum(nn.Module):
    """The fast path's method in slices: add the shifted inputs of each tap, then multiply once."""

    def __init__(self, kernel):
        super().__init__()
        weight, bias, shares, stride = kernel
        self.shares = nn.ParameterList(
            s.view(-1, *[1] * (weight.dim() - 2)) for s in shares.values()
        )
        self.dilations, self.step = tuple(shares), stride[-1]
        matrix = torch.cat([weight[..., i + 1, j + 1, None, None] for i, j in TAPS], 1)
        self.product = conv_2d_or_3d(matrix, bias, 1)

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


FORMS = {'three convolutions': per_scale, 'sparse 7x7': sparse_kernel, 'shifted sum': ShiftedSum}
SHIPPED = '2D, depthwise gather'
NAMES = [*(f'{layers}, {form}' for layers in ('3D', '2D') for form in FORMS), SHIPPED]


def network_in(name, model, example):
    layers, form = name[:2], FORMS.get(name[4:], gather_then_multiply)
    network = ExportNetwork(model)
    if layers == '2D':
        rewrite_in_2d(
            network, example, lambda k: (form if len(k.shares) > 1 else gather_then_multiply)(k)
        )
        return network
    net = network.model.backbone  # its own `forward` asks for channels-last, which ONNX lacks
    stages = [getattr(net, stage) for stage in net.res_layers]
    network.model.backbone = nn.Sequential(net.conv1, net.maxpool, *stages)
    for block in chain(*stages):
        layer = block.conv2
        block.conv2 = nn.Sequential(form(folded_kernel(layer)), layer.activate)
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
            graph = to_onnx(network_in(name, model, example), {'clips': example}, {0: 'batch'})
            path.write_bytes(with_one_output(graph))


def time_forms(folder, names, clips, threads, rounds):
    """Return each form's milliseconds a clip, and its scores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session's threads would otherwise spin on the next one's cores.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    sessions = {n: onnxruntime.InferenceSession(folder / f'{n}.onnx', options) for n in names}
    runs = {
        name: partial(session.run, None, {'clips': clips}) for name, session in sessions.items()
    }
    ms = {name: 1000 * seconds / len(clips) for name, seconds in race(runs, rounds).items()}
    return ms, {name: run()[0] for name, run in runs.items()}


def rows():
    names, clips = [NAMES[0], SHIPPED], torch.rand(1, 3, 4, 224, 224) * 255
    with tempfile.TemporaryDirectory() as scratch:
        export_missing(Path(scratch), names, clips)
        ms, scores = time_forms(Path(scratch), names, clips.numpy(), torch.get_num_threads(), 5)
    peer, ours = scores.values()
    np.testing.assert_allclose(ours, peer, atol=1e-3 * np.abs(peer).max())
    yield Row('ResNet-50 in onnxruntime, 4x224x224, fp32', 'literal', *ms.values(), 'clip')


def print_forms(folder, names, clips, threads, rounds):
    ms, scores = time_forms(folder, names, clips, threads, rounds)
    print(f'onnxruntime {onnxruntime.__version__}, {threads} threads, batch {len(clips)}')
    first = names[0]
    for name in names:
        error = np.linalg.norm(scores[name] - scores[first]) / np.linalg.norm(scores[first])
        print(
            f'{name:<24} {ms[name]:6.0f} ms a clip'
            f'  {ms[first] / ms[name]:5.2f} times  error {error:.0e}'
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
        print_forms(args.folder, args.forms, clips.numpy(), args.threads, args.rounds)


if __name__ == '__main__':
    main()
