"""The backbones on the path that a GPU takes, with the kernel and without."""

import copy
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from msrf_mmaction.models import MSRFP3DResNet, TwoStreamDilated3D
from msrf_mmaction.ops.gpu import convolution
from tests.support import randomised, relative_error

LAST = torch.channels_last_3d
TWO_BLOCKS = {
    'base_channels': 4,
    'num_stages': 2,
    'stage_blocks': (1, 1),
    'out_indices': (1,),
    'spatial_strides': (1, 2),
    'temporal_strides': (1, 1),
    'dilations': (1, 1),
    'inflate': (0, 1),
}
ONE_BLOCK = {
    **{name: value[-1:] for name, value in TWO_BLOCKS.items() if isinstance(value, tuple)},
    **{'num_stages': 1, 'out_indices': (0,)},
}
STREAM = {'widths': (4,) * 7}


def msrf(device, **options):
    torch.manual_seed(0)
    return randomised(MSRFP3DResNet(**TWO_BLOCKS | options)).to(device)


def clips(device, channels=3, frames=2, side=14):
    torch.manual_seed(1)
    return torch.randn(2, channels, frames, side, side).to(device, memory_format=LAST)


def trained(network, x, run=None):
    """The features and all gradients of one step."""
    outputs = network(x) if run is None else run(x)
    parts = outputs if isinstance(outputs, tuple) else [outputs]
    features = torch.cat([part.view(-1) for part in parts])  # as stock necks and heads do
    (features * torch.arange(len(features), device=x.device).cos()).sum().backward()
    return features, torch.cat([parameter.grad.flatten() for parameter in network.parameters()])


def check_against_float64(network, x, run=None):
    exact = trained(copy.deepcopy(network).double(), x.double())
    for actual, expected in zip(trained(network, x, run), exact, strict=True):
        assert relative_error(actual, expected) < 2e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    ('options', 'uses_kernel'),
    [
        ({'with_cp': True}, True),
        ({'depth': 18, 'fusion': 'sum', 'temporal_strides': (1, 2)}, True),
        ({'scales': (1,)}, False),
        ({'triton': True, 'fast': False}, False),
    ],
)
def test_the_kernel_runs_by_default_and_changes_nothing(device, options, uses_kernel):
    network = msrf(device, **options)
    with mock.patch.object(convolution, 'convolve', wraps=convolution.convolve) as kernel:
        check_against_float64(network, clips(device))
    assert kernel.called == uses_kernel


@pytest.mark.slow
@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float16])
def test_autocast_sets_the_type_and_leaves_the_gradients_in_float32(device, dtype):
    layer = msrf(device).layer2[0].conv2.conv
    x = clips(device, channels=8, side=5)
    with torch.autocast(device, dtype):
        out = layer(x)
        out.sum().backward()
    assert out.dtype == dtype
    assert relative_error(out, copy.deepcopy(layer).double()(x.double())) < 1.2e-2
    for parameter in layer.parameters():
        assert not torch.equal(parameter.grad, parameter.grad.to(dtype).float())


@pytest.mark.slow
@pytest.mark.filterwarnings('ignore:Grad strides')  # of the CPU's small convolutions
@pytest.mark.parametrize('fast', [False, True])
def test_it_compiles_whole_with_checkpointing_under_ddp(device, fast, tmp_path):
    network = msrf(device, fast=fast, with_cp=True, **ONE_BLOCK)
    exact = trained(copy.deepcopy(network).double(), clips(device).double())
    network.compile(backend='aot_eager', fullgraph=True)
    dist.init_process_group('gloo', (tmp_path / 'group').as_uri(), rank=0, world_size=1)
    try:
        actual = trained(network, clips(device), DistributedDataParallel(network))
    finally:
        dist.destroy_process_group()
    assert max(map(relative_error, actual, exact)) < 2e-4


@pytest.mark.slow
@pytest.mark.parametrize('dynamic', [False, True])
def test_the_compiled_graph_holds_the_kernel_under_autocast(device, dynamic):
    network, graphs = msrf(device, **ONE_BLOCK).eval(), []
    options = {'fullgraph': True, 'dynamic': dynamic}
    compiled = torch.compile(network, backend=lambda g, _: graphs.append(g) or g, **options)
    with torch.no_grad(), torch.autocast(device, torch.bfloat16):
        assert relative_error(compiled(clips(device)), network(clips(device))) < 1e-2
    assert graphs[0].code.count('ops.msrf.multi_scale_conv') == 1


@pytest.mark.slow
def test_two_streams_compile_whole(device):
    network = randomised(TwoStreamDilated3D(**STREAM)).to(device).eval()
    compiled = torch.compile(network, backend='aot_eager', fullgraph=True)
    check_against_float64(network, clips(device, channels=6), compiled)
