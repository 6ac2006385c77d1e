import json

import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config

from msrf_mmaction.apis.info import info
from msrf_mmaction.apis.info.multiply_adds import count_multiply_adds
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.models import MSRFP3DResNet
from msrf_mmaction.models.multi_scale_conv import MultiScaleConv2d

pytestmark = pytest.mark.slow


def test_msrfnet_50_has_the_multiply_adds_that_the_manual_states():
    with torch.device('meta'):
        network, clip = MSRFP3DResNet(depth=50).eval(), torch.zeros(1, 3, 4, 224, 224)
    counts = count_multiply_adds(network, lambda: network(clip))
    assert [round(count / 1e9, 1) for count in counts] == [35.7, 20.9]


@pytest.mark.parametrize(
    ('groups', 'fast', 'expected'),
    [(1, True, (108, 36)), (1, False, (108, 108)), (2, True, (54, 54)), (4, True, (27, 49))],
)
def test_the_multiply_adds_of_a_layer(groups, fast, expected):
    plain = torch.nn.Conv2d(4, 4, 3, padding=1, groups=groups)
    layer = MultiScaleConv2d(plain, (1, 2, 3), 'learned', fast)
    counts = count_multiply_adds(layer, lambda: layer(torch.zeros(1, 4, 5, 5)))
    assert counts == tuple(100 * per_output for per_output in expected)


@pytest.mark.parametrize('name', ['msrf_demo', 'two_stream_demo'])
def test_a_config_and_its_checkpoint_give_the_same_counts(name, tmp_path, capsys):
    cfg = Config.fromfile(find_config(name))
    model = MODELS.build(cfg.model)
    content = {'state_dict': model.state_dict(), 'meta': {'cfg': cfg.pretty_text}}
    torch.save(content, tmp_path / 'model.pth')
    main(['info', str(tmp_path / 'model.pth'), '--json', '--device', 'cpu'])
    result = json.loads(capsys.readouterr().out)
    assert result['parameters'] == sum(values.numel() for values in model.parameters())
    main(['info', name, '--device', 'cpu'])
    printed = capsys.readouterr().out
    assert f'{result["parameters"]:,}' in printed
    assert f'{result["multiply_adds"] / 1e9:.3f} G' in printed
    assert f'threads: {torch.get_num_threads()}' in printed


@pytest.mark.parametrize(
    ('name', 'changes', 'shape', 'views'),
    [
        (
            'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb',
            {'model.backbone.depth': 18, 'model.cls_head.in_channels': 512},
            (3, 8, 32, 32),
            10,
        ),
        (
            'slowonly_r50_8xb32-u48-240e_k400-keypoint',
            {'model.backbone.base_channels': 2, 'model.cls_head.in_channels': 32},
            (17, 48, 32, 32),
            20,
        ),
    ],
)
def test_a_view_of_a_2d_model_and_of_posec3d(name, changes, shape, views, tmp_path):
    cfg = Config.fromfile(find_config(name))
    cfg.merge_from_dict(changes)
    cfg.model.backbone.update(type='MultiScale', base=cfg.model.backbone.type)
    for step in cfg.test_dataloader.dataset.pipeline:
        if step.type == 'Resize':
            step.update(scale=(32, 32), keep_ratio=False)
        elif 'crop_size' in step:
            step.crop_size = 32
    cfg.dump(tmp_path / 'config.py')
    result = info(tmp_path / 'config.py')
    assert (result.view_shape, result.views) == (shape, views)
    assert result.multiply_adds > result.computed_multiply_adds > 0


@pytest.mark.parametrize('text', [None, 'model = (', 'answer = 42'])
def test_a_missing_or_broken_config_is_named(text, tmp_path):
    if text:
        (tmp_path / 'bad.py').write_text(text)
    with pytest.raises(InputError, match=r'bad\.py'):
        info(tmp_path / 'bad.py')
