import copy
import pickle

import pytest
import torch
import torch.nn.functional as F
from mmaction.models import I3DHead, ResNet3dSlowOnly
from mmengine.optim import build_optim_wrapper
from torch import nn

from benchmarks.literal import literal_network
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.models import MSRFP3DResNet
from tests.models.gradients import check_training_pass, flat_features
from tests.support import NARROW, randomised, relative_error

CLIPS = (2, 3, 4, 45, 51)
STOCK_OPTIONS = {
    'default': {},
    'basic blocks': {'depth': 18},
    'frozen stages': {'frozen_stages': 2},
    'frozen statistics': {'norm_eval': True},
    'frozen norms': {'norm_eval': True, 'norm_cfg': {'type': 'BN3d', 'requires_grad': False}},
    'cumulative statistics': {'norm_cfg': {'type': 'BN3d', 'momentum': None}},
    'several outputs': {'out_indices': (0, 2, 3), 'spatial_strides': (1, 2, 1, 2)},
    'checkpointing': {'with_cp': True},
    'SyncBN': {'norm_cfg': {'type': 'SyncBN'}, 'norm_eval': True},
    'GroupNorm': {'norm_cfg': {'type': 'GN', 'num_groups': 2}},
    'non-local': {'non_local': (0, 1, (1, 0), 0), 'non_local_cfg': {'norm_cfg': {'type': 'BN3d'}}},
    'dilated stages': {'dilations': (1, 1, 2, 4), 'spatial_strides': (1, 2, 1, 1)},
    'caffe': {'style': 'caffe', 'temporal_strides': (1, 2, 1, 1)},
    'full 3D': {'inflate_style': '3x3x3', 'conv1_kernel': (5, 7, 7), 'with_pool2': True},
    'leaky': {'act_cfg': {'type': 'LeakyReLU'}},
}


class WeightedScales(nn.Module):
    """Learned fusion, written out: each scale convolves its own weighting of the input."""

    def __init__(self, summed):
        super().__init__()
        self.weight = summed.weight
        ones = torch.ones(len(summed.scales), self.weight.shape[1])
        self.scale_weights = nn.Parameter(ones, self.weight.requires_grad)
        self.stride, self.time_padding = summed.stride, summed.time_padding
        self.dilations = [scale * summed.dilation for scale in summed.scales]

    def forward(self, x):
        return sum(
            F.conv3d(
                x * weights.view(-1, 1, 1, 1),
                self.weight,
                stride=self.stride,
                padding=(self.time_padding, d, d),
                dilation=(1, d, d),
            )
            for weights, d in zip(self.scale_weights, self.dilations, strict=True)
        )


def ours_and_literal(fusion, **options):
    chosen = {} if fusion == 'default' else {'fusion': fusion}
    ours = randomised(MSRFP3DResNet(**chosen, **NARROW, **options))
    literal = literal_network(**NARROW, **options)
    for name, parameter in ours.named_parameters():
        if name.endswith('.conv.scale_weights'):
            parameter.data.normal_(0.5, 0.5)
            layer = literal.get_submodule(name.removesuffix('.conv.scale_weights'))
            layer.conv = WeightedScales(layer.conv)
    weights = {k: v for k, v in ours.state_dict().items() if 'trained_scales' not in k}
    assert any('scale_weights' in key for key in weights) == (fusion == 'default')
    literal.double().load_state_dict(weights)
    ours.train()
    literal.train()
    return ours, literal


@pytest.mark.slow
@pytest.mark.parametrize('faulty', ['layer3.1.conv2.conv.scale_weights', 'layer4.0.conv3.bn.bias'])
def test_the_comparison_sees_a_small_fault_in_one_gradient(faulty):
    ours, literal = ours_and_literal('default')
    ours.get_parameter(faulty).register_hook(lambda gradient: gradient * 1.001)
    with pytest.raises(AssertionError, match=faulty):
        check_training_pass(ours, literal, torch.randn(CLIPS), 2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ('fusion', 'options'),
    [('sum', 'default'), ('sum', 'basic blocks'), *(('default', name) for name in STOCK_OPTIONS)],
)
def test_equals_the_literal_network(fusion, options):
    ours, literal = ours_and_literal(fusion, **STOCK_OPTIONS[options])
    clips = torch.randn(CLIPS)

    check_training_pass(ours, literal, clips, 2e-5)
    for name, statistic in literal.named_buffers():
        torch.testing.assert_close(
            ours.get_buffer(name), statistic, check_dtype=False, rtol=1e-4, atol=1e-5
        )

    literal.eval()
    with torch.no_grad():
        assert (
            relative_error(
                flat_features(ours.eval(), clips), flat_features(literal, clips.double())
            )
            < 2e-5
        )


@pytest.mark.slow
@pytest.mark.parametrize('depth', [18, 34, 101])
def test_other_depths_keep_the_stock_keys_and_train_every_parameter(depth):
    ours = randomised(MSRFP3DResNet(depth=depth, base_channels=8))
    stock = ResNet3dSlowOnly(depth=depth, base_channels=8).state_dict()
    added = {key.rpartition('.')[2] for key in ours.state_dict().keys() - stock.keys()}
    assert added == {'scale_weights', 'trained_scales'}
    MSRFP3DResNet(depth=depth, base_channels=8, scales=(1,)).load_state_dict(stock, strict=True)
    ours(torch.randn(CLIPS)).square().sum().backward()
    assert all(parameter.grad.any() for parameter in ours.parameters())


@pytest.mark.slow
def test_table_3():
    with torch.no_grad(), torch.device('meta'):
        network = MSRFP3DResNet(fusion='sum', out_indices=(0, 1, 2, 3)).eval()
        shapes = [tuple(stage.shape[1:]) for stage in network(torch.randn(1, 3, 4, 224, 224))]
    assert shapes == [(256, 4, 56, 56), (512, 4, 28, 28), (1024, 4, 14, 14), (2048, 4, 7, 7)]
    parameters = [*network.parameters(), *I3DHead(101, 2048).parameters()]
    assert sum(map(torch.numel, parameters)) == 31_841_445


@pytest.mark.slow
@pytest.mark.parametrize('autocast', [False, True])
def test_learned_fusion_trains_as_it_does_without_the_fast_path(autocast):
    fast, plain = randomised(MSRFP3DResNet(**NARROW)), MSRFP3DResNet(fast=False, **NARROW)
    plain.load_state_dict(fast.state_dict())
    clips, target = torch.randn(8, 3, 4, 33, 35), torch.rand(8, 256)
    curves = []
    for network in (fast, plain):
        optimiser, losses = torch.optim.SGD(network.parameters(), lr=0.3, momentum=0.9), []
        for _ in range(8):
            with torch.autocast('cpu', enabled=autocast):
                features = network(clips)
            assert features.dtype == (torch.bfloat16 if autocast else torch.float32)
            loss = (features.float().mean((2, 3, 4)) - target).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        curves.append(torch.stack(losses))
    assert curves[0][-1] < 0.7 * curves[0][0]
    assert relative_error(*curves) < 0.01


def test_inference_sees_changed_weights_and_keeps_its_input():
    network, clips = randomised(MSRFP3DResNet(**NARROW)).eval(), torch.randn(CLIPS)
    untouched = clips.clone()
    with torch.inference_mode():
        before = network(clips)
    network.layer2[0].conv2.conv.weight.data.mul_(2)  # as EMA does, unseen by version counters
    with torch.no_grad():
        after = network(clips)
    assert relative_error(after, before) > 0.01
    assert relative_error(after, network(clips)) < 1e-5
    assert torch.equal(clips, untouched)


@pytest.mark.parametrize(
    'name',
    ['layer2', 'layer3.0', 'layer3.1.relu', 'layer2.0.conv2.conv', 'layer1.0.conv1.bn', 'maxpool'],
)
def test_hooks_see_what_they_would_without_the_fast_path(name):
    fast, plain = randomised(MSRFP3DResNet(**NARROW)), MSRFP3DResNet(fast=False, **NARROW)
    plain.load_state_dict(fast.state_dict())
    clips, seen = torch.randn(CLIPS), []
    for network in (fast, plain):
        network.get_submodule(name).register_forward_hook(lambda _, __, out: seen.append(out))
        with torch.no_grad():
            network.eval()(clips)
    assert relative_error(*seen) < 1e-5


def _with_mmcv_shortcut(network, clips):
    network.layer2[0].conv2.turn_on_efficient_conv_bn_eval()
    network.layer2[0].conv2.register_forward_hook(lambda *_: None)  # so that it is called
    return network


@pytest.mark.slow
@pytest.mark.parametrize(
    'convert',
    [
        lambda network, clips: pickle.loads(pickle.dumps(network)),
        lambda network, clips: network.to(memory_format=torch.contiguous_format),
        lambda network, clips: torch.jit.trace(network, torch.randn_like(clips)),
        lambda network, clips: torch.compile(network, backend='eager', fullgraph=True),
        _with_mmcv_shortcut,
    ],
)
def test_conversions_keep_the_function(convert):
    network, clips = randomised(MSRFP3DResNet(**NARROW)).eval(), torch.randn(CLIPS)
    with torch.no_grad():
        converted = convert(copy.deepcopy(network), clips)
        assert relative_error(converted(clips), network(clips)) < 1e-5


@pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a GPU')
def test_cuda_equals_the_cpu():
    network, clips = randomised(MSRFP3DResNet(**NARROW)), torch.randn(CLIPS)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        on_gpu = copy.deepcopy(network).cuda()(clips.cuda())
    assert relative_error(on_gpu.cpu(), network(clips)) < 1e-4


@pytest.mark.parametrize('paramwise', [None, {'norm_decay_mult': 0.5}])
def test_scale_weights_alone_escape_weight_decay(paramwise):
    network = MSRFP3DResNet(**NARROW)
    optimizer = {'type': 'SGD', 'lr': 0.1, 'weight_decay': 0.1}
    wrapper = build_optim_wrapper(network, {'optimizer': optimizer, 'paramwise_cfg': paramwise})
    for parameter in network.parameters():
        parameter.data.fill_(1)
        parameter.grad = torch.zeros_like(parameter)
    wrapper.step()
    for name, parameter in network.named_parameters():
        assert bool((parameter == 1).all()) == name.endswith('scale_weights'), name


@pytest.mark.parametrize(
    'options',
    [
        {'scales': ()},
        {'scales': (0, 1)},
        {'scales': (1, 1)},
        {'scales': '1,2'},
        {'scales': 1.5},
        {'fusion': 'mean'},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        MSRFP3DResNet(**NARROW, **options)


def test_gradients_survive_offloaded_activations():
    network, clips = randomised(MSRFP3DResNet(**NARROW)), torch.randn(CLIPS)
    (expected,) = torch.autograd.grad(network(clips).square().sum(), network.conv1.conv.weight)
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.contiguous, lambda saved: saved):
        loss = network(clips).square().sum()
    assert relative_error(torch.autograd.grad(loss, network.conv1.conv.weight)[0], expected) < 1e-5


def test_other_padding_is_honoured_or_refused():
    with pytest.raises(InputError, match='zero-padded'):
        MSRFP3DResNet(conv_cfg={'type': 'Conv3d', 'padding_mode': 'replicate'}, **NARROW)
    network, clips = randomised(MSRFP3DResNet(**NARROW)), torch.randn(CLIPS)
    network.conv1.conv.padding = (0, 0, 0)
    actual, network.fast = network(clips), False
    assert relative_error(actual, network(clips)) < 1e-5
