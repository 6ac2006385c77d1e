import math

import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.runner import Runner

from msrf_mmaction.apis.shipped_configs import CONFIGS, find_config
from msrf_mmaction.core.errors import InputError
from tests.support import NARROW, narrow_small_recipe, randomised, relative_error

pytestmark = pytest.mark.slow

# Other tests train the demos. The others here differ from a config that is run only in their data
# or schedule, which `test_the_papers_recipe` checks.
COVERED = {'msrf_demo', 'two_stream_demo', 'msrf_ucf101', 'msrf_hmdb51', 'msrf_hmdb51_finetune'}
# tests/engine/fitting trains these, which have neither a loss nor epochs.
COVERED |= {path.stem for path in CONFIGS.glob('dinov2_*.py')}
NAMES = {path.stem for path in CONFIGS.rglob('*.py') if '_base_' not in path.parts}


def shrink(cfg):
    """Narrow the model, and keep its other settings."""
    backbone = cfg.model.backbone
    if backbone.type == 'SnippetBackbone':
        return backbone.encoder.update(name='test_vit', pretrained=None)
    if '_small.py' in cfg.text:  # its own name, or that of the recipe which was prepared
        return narrow_small_recipe(cfg)
    if backbone.type == 'TwoStreamDilated3D':
        backbone.widths = (8,) * 7
        cfg.model.cls_head.in_channels = 8
        if 'rgb' in backbone:
            backbone.rgb.update(pretrained=None, **NARROW)
            cfg.model.cls_head.in_channels = (256, backbone.skeleton.widths[-1])
        return
    if 'slow_pathway' in backbone:
        backbone.slow_pathway.update(NARROW)
        backbone.fast_pathway.update(NARROW, base_channels=1)
        cfg.model.cls_head.in_channels = 288
        return
    backbone.pretrained = None
    if 'base_channels' in backbone:
        return
    backbone.base_channels = 8
    if 'neck' not in cfg.model:
        cfg.model.cls_head.in_channels = 256
        return
    cfg.model.neck.update(in_channels=(128, 256), out_channels=128)
    cfg.model.neck.spatial_modulation_cfg.update(in_channels=(128, 256), out_channels=256)
    cfg.model.neck.level_fusion_cfg.update(in_channels=(128, 128), mid_channels=(128, 128))


@pytest.mark.parametrize('name', sorted(NAMES - COVERED))
def test_a_training_and_a_test_step(name, figures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cfg = Config.fromfile(find_config(name))
    shrink(cfg)
    cfg.update(work_dir=str(tmp_path), load_from=None)
    unit = 'iter' if 'max_iters' in cfg.train_cfg else 'epoch'
    cfg.train_cfg.update({f'max_{unit}s': 1, 'val_interval': 1})
    for stage, count in (('train', 2), ('val', 1), ('test', 1)):
        if loader := cfg.get(f'{stage}_dataloader'):
            loader.update(batch_size=count, num_workers=0, persistent_workers=False)
            loader.dataset.update(
                ann_file=str(figures / 'train.txt'),
                data_prefix={'video': str(figures / 'videos')},
                indices=count,
            )
            if 'skeletons' in loader.dataset:
                loader.dataset.skeletons = str(figures / 'skeletons.pkl')
            for step in loader.dataset.pipeline:
                if 'num_clips' in step:
                    step['num_clips'] = 1
    runner = Runner.from_cfg(cfg)
    runner.train()
    assert type(runner.model.backbone).__module__.startswith('msrf_mmaction.')
    assert math.isfinite(runner.message_hub.get_scalar('train/loss').current())
    assert (tmp_path / f'{unit}_1.pth').exists()

    # With a head that can only answer one class, the accuracy follows from the list's first label.
    label = runner.test_dataloader.dataset.get_data_info(0)['label']
    for answer, accuracy in ((label, 1), (label + 1, 0)):
        for name, parameter in runner.model.cls_head.named_parameters():
            parameter.data.zero_()
            if name.endswith('bias'):
                parameter.data[answer] = 10
        assert runner.test()['acc/top1'] == accuracy


@pytest.mark.parametrize(
    ('name', 'stock_type'),
    [
        ('slowonly_k400', 'ResNet3dSlowOnly'),
        ('i3d_k400', 'ResNet3d'),
        ('tpn_k400', 'ResNet3dSlowOnly'),
    ],
)
def test_a_swapped_backbone_starts_as_the_stock_one(name, stock_type):
    swapped = Config.fromfile(find_config(name)).model.backbone.to_dict() | {
        'base_channels': 8,
        'out_indices': (3,),
    }
    ours = MODELS.build(swapped)
    swapped.pop('with_pool2', None)
    stock = randomised(MODELS.build(swapped | {'type': stock_type}))
    ours.load_state_dict(stock.state_dict())
    clips = torch.randn(2, 3, 16, 40, 40)
    assert relative_error(ours(clips), stock(clips)) < 1e-3


@pytest.mark.parametrize(
    ('name', 'classes', 'epochs', 'milestones', 'frozen'),
    [
        ('msrf_k400', 400, 100, [50, 75], False),
        ('p3d_k400', 400, 100, [50, 75], False),
        ('msrf_ucf101', 101, 40, [20, 30], False),
        ('msrf_hmdb51', 51, 40, [20, 30], False),
        ('msrf_ucf101_finetune', 101, 20, [10, 15], True),
        ('msrf_hmdb51_finetune', 51, 20, [10, 15], True),
    ],
)
def test_the_papers_recipe(name, classes, epochs, milestones, frozen, figures):
    cfg = Config.fromfile(find_config(name))
    assert (cfg.model.cls_head.num_classes, cfg.model.cls_head.average_clips) == (classes, 'prob')
    assert (cfg.train_cfg.max_epochs, cfg.param_scheduler[0].milestones) == (epochs, milestones)
    assert 2 * cfg.train_dataloader.batch_size == 24
    backbone = MODELS.build(cfg.model.backbone.to_dict() | NARROW).train()
    norms = [module for module in backbone.modules() if isinstance(module, torch.nn.BatchNorm3d)]
    assert {flag for norm in norms for flag in (norm.training, norm.weight.requires_grad)} == {
        not frozen
    }
    video = {'filename': str(next(figures.rglob('*.mp4'))), 'start_index': 0, 'modality': 'RGB'}
    assert Compose(cfg.test_dataloader.dataset.pipeline)(video)['inputs'].shape == (
        10,
        3,
        4,
        224,
        224,
    )


@pytest.mark.parametrize('dataset', ['ucf101', 'hmdb51'])
def test_the_split_and_the_scales_are_one_option_each(dataset, tmp_path):
    cfg = Config.fromfile(find_config(f'msrf_{dataset}_finetune'))
    shrink(cfg)
    cfg.merge_from_dict({'work_dir': str(tmp_path), 'split': 3, 'model.backbone.scales': [1, 2]})
    runner = Runner.from_cfg(cfg)
    assert runner.model.backbone.scales == (1, 2)
    for stage, part in (('train', 'train'), ('val', 'val'), ('test', 'val')):
        listed = runner.cfg[f'{stage}_dataloader'].dataset.ann_file
        assert listed == f'data/{dataset}/{dataset}_{part}_split_3_videos.txt'
    dumped = Config.fromfile(tmp_path / f'msrf_{dataset}_finetune.py')
    dumped.split = 1
    assert 'split_1' in Runner.from_cfg(dumped).cfg.train_dataloader.dataset.ann_file


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'split': 4}, 'one of'),
        ({'split': 2, 'val_dataloader.dataset.ann_file': 'my.txt'}, r'my\.txt'),
    ],
)
def test_a_split_that_cannot_apply_is_refused(options, message):
    cfg = Config.fromfile(find_config('msrf_ucf101'))
    cfg.merge_from_dict(options)
    with pytest.raises(InputError, match=message):
        Runner.from_cfg(cfg)
