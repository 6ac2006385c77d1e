import copy
import pickle

import pytest
import torch
import torch.nn.functional as F
import torchvision
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from mmengine.runner import load_checkpoint
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine.checkpoint_guard import Purpose, loading_to
from msrf_mmaction.models import MSRFP3DResNet, MultiScale
from msrf_mmaction.models.multi_scale_conv import MultiScaleConv, MultiScaleConv2d, MultiScaleConv3d
from tests.support import NARROW, randomised, relative_error

pytestmark = pytest.mark.slow

IMAGES, CLIPS = (8, 3, 32, 32), (2, 3, 8, 32, 32)
TWO_STAGES = {'num_stages': 2, 'out_indices': (1,), 'dilations': (1, 1)}
SHALLOW_2D = {'depth': 18, 'strides': (1, 2), **TWO_STAGES}
PATHWAY = {'type': 'resnet3d', 'depth': 50, 'stage_blocks': (1, 1, 1, 1)}
TSM = {'depth': 18, 'num_segments': 4, 'pretrained2d': False}
FAMILIES = {
    'ResNet': (SHALLOW_2D, IMAGES),
    'ResNetTSM': (TSM, IMAGES),
    'MobileNetV2TSM': ({'widen_factor': 0.25, 'num_segments': 4, 'pretrained2d': False}, IMAGES),
    'C2D': (SHALLOW_2D, CLIPS),
    'ResNet3d': ({'depth': 18, **NARROW}, CLIPS),
    'ResNet3dSlowOnly': ({'dilations': (1, 1, 1, 2), **NARROW}, CLIPS),
    'ResNet3dSlowFast': (
        {
            'slow_pathway': PATHWAY | {'base_channels': 16, 'lateral': True},
            'fast_pathway': PATHWAY | {'base_channels': 2, 'lateral': False},
        },
        CLIPS,
    ),
    'ResNet2Plus1d': (
        {'depth': 18, 'pretrained2d': False, 'conv_cfg': {'type': 'Conv2plus1d'}, **NARROW},
        CLIPS,
    ),
    'ResNet3dCSN': ({'depth': 50, 'pretrained': None, 'bottleneck_mode': 'ip', **NARROW}, CLIPS),
    'X3D': ({'gamma_w': 0.5, 'gamma_d': 0.2}, CLIPS),
}
C2D = 'c2d_r50-in1k-pre_8xb32-8x8x1-100e_kinetics400-rgb'
TSN = 'tsn_imagenet-pretrained-r50_8xb32-1x1x3-100e_kinetics400-rgb'
SLOWFAST = 'slowfast_r50_8xb8-4x16x1-256e_kinetics400-rgb'


@pytest.fixture(autouse=True)
def _scope():
    init_default_scope('mmaction')


def features(backbone, x):
    output = backbone(x)
    return torch.cat([part.flatten() for part in (output if type(output) is tuple else [output])])


def layers(model):
    return [layer for layer in model.modules() if isinstance(layer, MultiScaleConv)]


def recogniser(backbone, classes=5):
    head = {'type': 'TSNHead', 'in_channels': 128, 'num_classes': classes}
    return MODELS.build({'type': 'Recognizer2D', 'backbone': backbone, 'cls_head': head})


@pytest.mark.parametrize('base', FAMILIES)
def test_stock_weights_predict_the_same_and_every_scale_then_learns(base):
    settings, shape = FAMILIES[base]
    stock = randomised(MODELS.build({'type': base, **settings}))
    stock.eval()
    ours = MODELS.build({'type': 'MultiScale', 'base': base, **settings}).eval()
    ours.load_state_dict(stock.state_dict())
    added = {key.rpartition('.')[2] for key in ours.state_dict().keys() - stock.state_dict().keys()}
    assert added == {'scale_weights', 'trained_scales'}
    kernels = [getattr(layer, 'kernel_size', None) for layer in stock.modules()]
    assert len(layers(ours)) == sum(
        isinstance(layer, nn.Conv2d | nn.Conv3d) and kernel[-2:] == (3, 3)
        for layer, kernel in zip(stock.modules(), kernels, strict=True)
    )
    x = torch.randn(shape)
    output = features(ours, x)
    assert relative_error(output, features(stock, x)) < 1e-4
    output.square().sum().backward()
    assert all(layer.scale_weights.grad is not None for layer in layers(ours))
    assert layers(ours)[0].scale_weights.grad.abs().sum(1).all()


@pytest.mark.parametrize('fast', [True, False])
@pytest.mark.parametrize(
    'plain',
    [
        nn.Conv2d(6, 10, 3, stride=2, padding=1),
        nn.Conv2d(6, 6, 3, padding=2, dilation=2, groups=6, bias=False),
        nn.Conv2d(6, 9, 3, stride=(1, 2), padding=1, groups=3),
        nn.Conv3d(6, 5, 3, stride=(2, 1, 1), padding=1),
        nn.Conv3d(6, 12, 3, stride=2, padding=1, groups=6),
        nn.Conv3d(6, 6, 3, stride=(1, 2, 2), padding=1, groups=6, bias=False),
        nn.Conv3d(6, 4, (1, 3, 3), padding=(0, 1, 1), groups=2, bias=False),
    ],
    ids=str,
)
def test_a_layer_is_the_sum_of_its_dilated_convolutions(plain, fast):
    is_2d = isinstance(plain, nn.Conv2d)
    layer = (MultiScaleConv2d if is_2d else MultiScaleConv3d)(plain, (1, 2, 4), 'learned', fast)
    nn.init.normal_(layer.scale_weights)
    x = torch.randn((2, 6, 9, 11) if is_2d else (2, 6, 3, 9, 11), requires_grad=True)
    expected = 0
    for scale, row in zip(layer.scales, layer.scale_weights, strict=True):
        dilation = scale * plain.dilation[-1]
        expected += (F.conv2d if is_2d else F.conv3d)(
            (x.movedim(1, -1) * row).movedim(-1, 1),
            plain.weight,
            plain.bias if scale == 1 else None,
            plain.stride,
            (*plain.padding[:-2], dilation, dilation),
            (*plain.dilation[:-2], dilation, dilation),
            plain.groups,
        )
    actual, grad = layer(x), torch.randn_like(expected)
    assert actual.is_contiguous()
    assert relative_error(actual, expected) < 1e-5
    with torch.no_grad():
        assert relative_error(layer(x), expected) < 1e-5
    inputs = [x, *layer.parameters()]
    gradients = (torch.autograd.grad(output, inputs, grad) for output in (actual, expected))
    assert max(map(relative_error, *gradients)) < 1e-5


@pytest.mark.parametrize('groups', [1, 16])
@pytest.mark.parametrize('size', [2, 9])
def test_bfloat16_gradients_are_right_on_maps_smaller_than_the_scales(size, groups):
    plain = nn.Conv3d(16, 16, 3, padding=1, groups=groups, bias=False)
    layer, x = MultiScaleConv3d(plain, (1, 2, 3), 'learned'), torch.randn(2, 16, 3, size, size)
    results = []
    for is_bfloat16 in (True, False):
        with torch.autocast('cpu', enabled=is_bfloat16):
            output = layer(x)
        assert output.dtype == (torch.bfloat16 if is_bfloat16 else torch.float32)
        results.append([output, *torch.autograd.grad(output.square().sum(), layer.parameters())])
    assert max(map(relative_error, *results)) < 0.02


@pytest.fixture(scope='module')
def imagenet(tmp_path_factory):
    path = tmp_path_factory.mktemp('imagenet') / 'resnet18.pth'
    torch.save(randomised(torchvision.models.resnet18()).state_dict(), path)
    return str(path)


@pytest.mark.parametrize(
    ('base', 'settings', 'shape'),
    [
        ('ResNet', SHALLOW_2D, IMAGES),
        ('ResNetTSM', TSM | {'pretrained2d': True}, IMAGES),
        ('ResNet3d', {'depth': 18, 'spatial_strides': (1, 2), 'temporal_strides': (1, 1)}, CLIPS),
    ],
)
def test_an_imagenet_start_predicts_as_in_the_stock_backbone(base, settings, shape, imagenet):
    stages = TWO_STAGES | {'inflate': 1, 'non_local': 0} if base == 'ResNet3d' else {}
    settings = settings | stages | {'pretrained': imagenet}
    ours, stock = MultiScale(base, **settings), MODELS.build({'type': base, **settings})
    for backbone in (ours, stock):
        backbone.init_weights()
        backbone.eval()
    x = torch.randn(shape)
    assert relative_error(ours(x), stock(x)) < 1e-4


def test_a_start_from_scratch_uses_the_stock_initialisation():
    states = []
    for config in ({'type': 'ResNet'}, {'type': 'MultiScale', 'base': 'ResNet'}):
        backbone = MODELS.build(config | SHALLOW_2D)
        backbone.init_weights()
        states.append(backbone.state_dict())
    key = 'layer2.1.conv2.conv.weight'
    assert abs(states[1][key].std() / states[0][key].std() - 1) < 0.02


def test_frozen_stages_and_partial_bn_freeze_as_in_the_stock_backbone():
    backbone = MultiScale('ResNet', frozen_stages=1, partial_bn=True, **SHALLOW_2D).train()
    learning = {name for name, value in backbone.named_parameters() if value.requires_grad}
    assert not any(name.startswith('layer1.') or '.bn.' in name for name in learning)
    assert 'layer2.0.conv1.conv.scale_weights' in learning


@pytest.mark.parametrize(
    'constructor',
    [{}, {'constructor': 'TSMOptimWrapperConstructor', 'paramwise_cfg': {'fc_lr5': True}}],
)
def test_the_optimiser_gets_each_parameter_and_does_not_decay_the_scale_weights(constructor):
    model = recogniser({'type': 'MultiScale', 'base': 'ResNetTSM', **TSM})
    optimizer = {'type': 'SGD', 'lr': 0.1, 'weight_decay': 0.01}
    groups = build_optim_wrapper(model, {'optimizer': optimizer, **constructor}).param_groups
    decay = {id(value): group['weight_decay'] for group in groups for value in group['params']}
    assert decay.keys() >= set(map(id, model.parameters()))
    for layer in layers(model):
        assert (decay[id(layer.weight)], decay[id(layer.scale_weights)]) == (0.01, 0)


def test_checkpoints_are_fitted_or_refused(tmp_path, imagenet):
    def ours(classes=5, **changes):
        return recogniser({'type': 'MultiScale', 'base': 'ResNet'} | SHALLOW_2D | changes, classes)

    stock, path = randomised(recogniser({'type': 'ResNet'} | SHALLOW_2D)), str(tmp_path / 'a.pth')
    torch.save({'state_dict': stock.state_dict()}, path)
    bare = MultiScale('ResNet', pretrained=path, torchvision_pretrain=False, **SHALLOW_2D)
    bare.init_weights()
    same, other_classes = ours(), ours(classes=7)
    load_checkpoint(same, path, strict=True)
    with loading_to(Purpose.START):
        load_checkpoint(other_classes, path, strict=True)
        with pytest.raises(InputError, match=r'resnet18\.pth.*goes in its `pretrained`'):
            load_checkpoint(ours(), imagenet)
    for backbone in (bare, same.backbone, other_classes.backbone):
        assert torch.equal(backbone.layer2[1].conv2.bn.bias, stock.backbone.layer2[1].conv2.bn.bias)

    for model, message in ((ours(fusion='sum'), 'one scale'), (ours(depth=34), 'missing')):
        with pytest.raises(InputError, match=message):
            load_checkpoint(model, path)
    torch.save(same.state_dict(), path)
    with pytest.raises(InputError, match=r'trained with scales \(1, 2, 3\)'):
        load_checkpoint(ours(scales=(1, 2)), path)


def test_it_can_be_copied_and_pickled():
    backbone, x = MultiScale('ResNet', **SHALLOW_2D).eval(), torch.randn(IMAGES)
    for twin in (copy.deepcopy(backbone), pickle.loads(pickle.dumps(backbone))):
        assert type(twin) is type(backbone)
        assert torch.equal(twin(x), backbone(x))
        assert twin(x).is_contiguous()  # necks and heads call `view`


@pytest.mark.parametrize(
    ('settings', 'message'),
    [
        ({'base': 'MViT'}, "base='MViT'. Use ResNet, .*X3D"),
        ({}, 'base=None'),
        ({'base': 'ResNet', 'depth': 18, 'speed_ratio': 8}, 'speed_ratio'),
        ({'base': 'ResNet', 'scales': (1, 1)}, 'distinct'),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        MODELS.build({'type': 'MultiScale', **settings})


@pytest.mark.parametrize(
    ('name', 'base'), [(C2D, 'C2D'), (TSN, 'ResNet'), (SLOWFAST, 'ResNet3dSlowFast')]
)
def test_msrfnet_in_a_config_of_another_family_points_to_multi_scale(name, base, tmp_path):
    path, advice = tmp_path / 'swap.py', f"type='MultiScale', base='{base}'"
    swap = "model = dict(backbone=dict(type='MSRFP3DResNet'))"
    path.write_text(f'_base_ = {str(find_config(name))!r}\n{swap}\n')
    with pytest.raises(InputError, match=advice):
        Config.fromfile(path)
    cfg = Config.fromfile(find_config(name))
    with pytest.raises(InputError, match=advice):
        cfg.merge_from_dict({'model.backbone.type': 'MSRFP3DResNet'})
    cfg.merge_from_dict({'model.backbone': {'type': 'MSRFP3DResNet', '_delete_': True}})


def test_msrfnet_with_foreign_settings_or_images_points_to_multi_scale():
    with pytest.raises(InputError, match=r'resample_rate.*MultiScale'):
        MSRFP3DResNet(resample_rate=8)
    with pytest.raises(InputError, match=r'Recognizer2D.*MultiScale'):
        MSRFP3DResNet(**NARROW)(torch.zeros(IMAGES))


@pytest.mark.parametrize('base', ['MSRFP3DResNet', 'MultiScale'])
def test_torchs_flop_counter_counts_every_scale(base):
    def flops(config):
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            MODELS.build(config | NARROW).eval()(torch.zeros(CLIPS))
        return counter.get_total_flops()

    config = {'type': base} | ({'base': 'ResNet3dSlowOnly'} if base == 'MultiScale' else {})
    one, three = (flops(config | {'scales': scales}) for scales in (1, (1, 2, 3)))
    stock = MODELS.build({'type': 'ResNet3dSlowOnly', **NARROW})
    with FlopCounterMode(display=False) as counter:
        stock(torch.zeros(CLIPS))
    counts = counter.get_flop_counts()
    spatial = sum(sum(ops.values()) for name, ops in counts.items() if name.endswith('conv2.conv'))
    assert (one, three) == (counter.get_total_flops(), one + 2 * spatial)
