import shutil
from pathlib import Path

import pytest
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.config import Config
from mmengine.runner import CheckpointLoader, Runner

from benchmarks.literal import PlainTwoStream
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine.two_stream_metric import TwoStreamAccMetric
from msrf_mmaction.models import TwoStreamDilated3D, TwoStreamHead
from tests.models.gradients import check_training_pass
from tests.support import NARROW, randomised, relative_error, run, tiny_config

WIDTHS = (8, 9, 10, 11, 12, 13, 14)
RESNET = {'type': 'ResNet', 'depth': 18}
TSM = {**RESNET, 'type': 'ResNetTSM', 'num_segments': 8, 'pretrained2d': False}
STILL = {'optim_wrapper.optimizer.lr': 0.0}


def recogniser(streams=('rgb', 'skeleton'), in_channels=14, head=None, **backbone):
    model = MODELS.build(
        {
            'type': 'Recognizer3D',
            'backbone': {
                'type': 'TwoStreamDilated3D',
                'streams': streams,
                'widths': WIDTHS,
                **backbone,
            },
            'cls_head': {
                'type': 'TwoStreamHead',
                'streams': streams,
                'in_channels': in_channels,
                'num_classes': 5,
                'init_std': 1,
                **(head or {}),
            },
        }
    )
    model.init_weights()
    return randomised(model)


def samples(*labels):
    return [ActionDataSample().set_gt_label(label) for label in labels]


@pytest.mark.slow
def test_the_papers_shape():
    stream = TwoStreamDilated3D('rgb', fast=False).to('meta')
    assert stream(torch.empty(1, 3, 16, 112, 112, device='meta')).shape == (1, 512, 2, 4, 4)
    kinds = [type(module).__name__ for module in stream.modules()]
    assert (kinds.count('Conv3d'), kinds.count('MaxPool3d')) == (7, 5)


@pytest.mark.slow
@pytest.mark.parametrize('size', [(16, 48, 48), (7, 37, 45)])
def test_equals_plain_conv3d_layers(size):
    ours, plain = randomised(TwoStreamDilated3D(widths=WIDTHS)), PlainTwoStream(WIDTHS).double()
    plain.load_state_dict(dict(zip(plain.state_dict(), ours.state_dict().values(), strict=True)))
    clips = torch.randn(3, 6, *size)
    check_training_pass(ours, plain, clips, 5e-5)
    with torch.no_grad():
        assert (
            relative_error(torch.cat(ours.eval()(clips)), torch.cat(plain.eval()(clips.double())))
            < 5e-5
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ('options', 'channels'),
    [
        ({}, 6),
        ({'streams': 'rgb'}, 3),
        ({'streams': 'skeleton'}, 6),
        ({'rgb': {'type': 'MSRFP3DResNet', **NARROW}, 'in_channels': (256, 14)}, 6),
        ({'skeleton': {**RESNET, 'out_indices': (2, 3)}, 'in_channels': (14, 768)}, 6),
        ({'rgb': {**RESNET, 'type': 'C2D'}, 'in_channels': (512, 14)}, 6),
        ({'rgb': TSM, 'in_channels': (512, 14)}, 6),
        (
            {
                'rgb': {'type': 'ResNet3dSlowOnly', 'out_indices': (2, 3), **NARROW},
                'in_channels': (384, 14),
            },
            6,
        ),
    ],
)
def test_each_stream_has_a_loss_and_every_parameter_a_gradient(options, channels):
    model = recogniser(**options)
    losses = model(torch.randn(2, 1, channels, 8, 40, 40), samples(0, 3), mode='loss')
    assert {key for key in losses if 'loss' in key} == {
        f'loss_cls_{name}' for name in model.backbone.streams
    }
    model.parse_losses(losses)[0].backward()
    assert [name for name, p in model.named_parameters() if not p.grad.any()] == []


def test_a_stream_that_shifts_frames_never_mixes_clips():
    with pytest.raises(InputError, match='num_segments=4'):
        TwoStreamDilated3D('rgb', rgb=TSM)(torch.randn(2, 3, 4, 32, 32))


def test_each_stream_sees_only_its_own_channels():
    clips = torch.randn(1, 6, 4, 16, 16, requires_grad=True)
    alone = TwoStreamDilated3D('skeleton', widths=WIDTHS).eval()(clips)
    rgb, skeleton = TwoStreamDilated3D(widths=WIDTHS).eval()(clips)
    for features, used in ((rgb, [0, 1, 2]), (skeleton, [3, 4, 5]), (alone, [3, 4, 5])):
        (grad,) = torch.autograd.grad(features.sum(), clips, retain_graph=True)
        assert grad[0].flatten(1).any(1).nonzero().flatten().tolist() == used


@pytest.mark.parametrize('max_testing_views', [None, 2])
def test_the_prediction_is_the_weighted_mean_of_the_softmaxes(max_testing_views):
    model, views = recogniser(head={'weights': (3, 1)}).eval(), torch.randn(1, 3, 6, 4, 24, 24)
    model.test_cfg = {'max_testing_views': max_testing_views}
    with torch.no_grad():
        (sample,) = model(views, samples(0), mode='predict')
        features = model.backbone(views[0])
        rgb, skeleton = (
            layer(part.mean((2, 3, 4))).softmax(1).mean(0)
            for layer, part in zip(model.cls_head.fc_cls.values(), features, strict=True)
        )
        torch.testing.assert_close(model.cls_head(features).softmax(1).mean(0), sample.pred_score)
    torch.testing.assert_close((sample.rgb_score, sample.skeleton_score), (rgb, skeleton))
    torch.testing.assert_close(sample.pred_score, 0.75 * rgb + 0.25 * skeleton)
    assert sample.pred_label.tolist() == [sample.pred_score.argmax()]


def test_accuracy_is_reported_for_fusion_and_each_stream():
    metric, scores = TwoStreamAccMetric(), torch.eye(4)
    for label in range(4):  # fusion is right four times, RGB twice, the skeleton once
        guesses = {
            'pred_score': scores[label],
            'rgb_score': scores[label % 2],
            'skeleton_score': scores[0],
        }
        metric.process(None, [{'gt_label': torch.tensor([label]), **guesses}])
    metrics = metric.evaluate(4)
    assert [metrics[f'acc/{name}top1'] for name in ('', 'rgb_', 'skeleton_')] == [1, 0.5, 0.25]


def test_mistakes_are_named():
    with pytest.raises(InputError, match='RenderSkeleton'):
        TwoStreamDilated3D(widths=WIDTHS)(torch.randn(1, 3, 4, 8, 8))
    with pytest.raises(InputError, match="'pose'"):
        TwoStreamDilated3D('pose')
    with pytest.raises(InputError, match='7 entries'):
        TwoStreamDilated3D(widths=(8, 8))
    with pytest.raises(InputError, match=r'cls_head\.streams'):
        TwoStreamHead(5)(torch.randn(2, 512, 1, 1, 1))
    with pytest.raises(InputError, match='gives 14 features, not 512'):
        recogniser(in_channels=512)(torch.randn(2, 1, 6, 4, 8, 8), stage='head')


@pytest.fixture(scope='module')
def configure(figures):
    def make(work_dir, streams=('rgb', 'skeleton'), **options):
        named = {'model.backbone.streams': streams, 'model.cls_head.streams': streams}
        cfg = tiny_config(figures, work_dir, 'two_stream_demo', **named, **options)
        for loader in (cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader):
            loader.dataset.pipeline[1].cache_dir = None
        return cfg

    return make


@pytest.fixture(scope='module')
def single(configure, tmp_path_factory):
    """For each stream, a model that trained on it alone, and its checkpoint."""
    folders = {name: tmp_path_factory.mktemp(name) for name in ('rgb', 'skeleton')}
    return {
        name: (Runner.from_cfg(configure(folder, name)).train(), str(folder / 'epoch_1.pth'))
        for name, folder in folders.items()
    }


def has_stream(model, source, name, *, with_head=True):
    keys = [f'backbone.{name}.conv7.conv.weight', f'cls_head.fc_cls.{name}.weight'][: 1 + with_head]
    return all(torch.equal(model.get_parameter(key), source.get_parameter(key)) for key in keys)


@pytest.mark.slow
@pytest.mark.parametrize('names', [['rgb', 'skeleton'], ['skeleton']])
def test_single_stream_checkpoints_start_the_two_stream_model(names, single, configure, tmp_path):
    cfg = configure(tmp_path, load_from=[single[name][1] for name in names], **STILL)
    model = Runner.from_cfg(cfg).train()
    assert [name for name in single if has_stream(model, single[name][0], name)] == names


@pytest.mark.slow
def test_a_stream_starts_from_pretrained(single, configure, tmp_path):
    cfg = configure(tmp_path, **{'model.backbone.rgb.pretrained': single['rgb'][1]}, **STILL)
    assert has_stream(Runner.from_cfg(cfg).train(), single['rgb'][0], 'rgb', with_head=False)
    cfg.model.backbone.rgb.pretrained = single['skeleton'][1]
    with pytest.raises(InputError, match='no rgb stream'):
        Runner.from_cfg(cfg).train()


@pytest.mark.slow
def test_checkpoints_that_do_not_fill_the_streams_are_refused(single, configure, tmp_path):
    rgb = single['rgb'][1]
    with pytest.raises(InputError, match=r'epoch_1\.pth.*no skeleton stream'):
        Runner.from_cfg(configure(tmp_path, load_from=rgb)).test()
    with pytest.raises(InputError, match='no skeleton stream'):
        Runner.from_cfg(configure(tmp_path, 'skeleton', load_from=rgb)).train()
    with pytest.raises(InputError, match='more than one of them'):
        Runner.from_cfg(configure(tmp_path, load_from=[rgb, rgb])).train()
    torch.save([1], tmp_path / 'list.pth')
    with pytest.raises(InputError, match=r'list\.pth is not a checkpoint'):
        CheckpointLoader.load_checkpoint([rgb, str(tmp_path / 'list.pth')])
    with pytest.raises(InputError, match='another shape'):
        Runner.from_cfg(
            configure(tmp_path, load_from=rgb, **{'model.backbone.widths': (9,) * 6 + (32,)})
        ).train()


@pytest.mark.slow
@pytest.mark.parametrize('with_skeleton', [False, True])
def test_an_msrfnet_checkpoint_starts_the_rgb_stream(
    with_skeleton, figures, single, configure, tmp_path
):
    msrfnet = Runner.from_cfg(tiny_config(figures, tmp_path / 'rgb')).train()
    stream = Config.fromfile(find_config('msrf_demo')).model.backbone.to_dict()
    options = {'model.backbone.rgb': stream, 'model.cls_head.in_channels': (256, 32), **STILL}
    start = str(tmp_path / 'rgb/epoch_1.pth')
    load_from = [start, single['skeleton'][1]] if with_skeleton else start
    model = Runner.from_cfg(configure(tmp_path, load_from=load_from, **options)).train()
    assert has_stream(model, single['skeleton'][0], 'skeleton') == with_skeleton
    assert torch.equal(model.cls_head.fc_cls.rgb.weight, msrfnet.cls_head.fc_cls.weight)
    assert torch.equal(model.backbone.rgb.conv1.conv.weight, msrfnet.backbone.conv1.conv.weight)


@pytest.mark.slow
def test_the_papers_recipe():
    for dataset, classes in (('ucf101', 101), ('hmdb51', 51), ('k400', 400)):
        cfg = Config.fromfile(find_config(f'two_stream_{dataset}'))
        optimiser, (schedule,) = cfg.optim_wrapper.optimizer, cfg.param_scheduler
        assert (2 * cfg.train_dataloader.batch_size, optimiser.lr, optimiser.momentum) == (
            32,
            0.001,
            0.9,
        )
        assert (cfg.train_cfg.max_iters, schedule.step_size, schedule.gamma) == (60000, 15000, 0.1)
        assert cfg.model.cls_head.num_classes == classes
        assert dataset in cfg.test_dataloader.dataset.skeletons


@pytest.mark.slow
@pytest.mark.exhaustive
def test_two_processes_train_by_iteration(figures, tmp_path):
    options = [
        'model.backbone.widths=8,8,8,8,8,8,8',
        'model.cls_head.in_channels=8',
        'train_cfg.max_iters=2',
    ]
    for stage, name in (('train', 'train'), ('val', 'test')):
        loader = {
            'batch_size': 2,
            'num_workers': 1,
            'dataset.ann_file': figures / f'{name}.txt',
            'dataset.data_prefix.video': figures / 'videos',
            'dataset.skeletons': figures / 'skeletons.pkl',
        }
        options += [f'{stage}_dataloader.{key}={value}' for key, value in loader.items()]
    output = run(
        'tools/dist_train.sh',
        'configs/two_stream_ucf101.py',
        2,
        '--work-dir',
        tmp_path,
        '--cfg-options',
        *options,
    )
    assert 'acc/skeleton_top1' in output
    assert (tmp_path / 'iter_2.pth').exists()


@pytest.mark.slow
def test_a_validation_video_never_borrows_a_training_videos_skeletons(figures, configure, tmp_path):
    first, *_, other = (
        line.split()[0] for line in (figures / 'train.txt').read_text().splitlines()
    )
    shutil.copy(figures / 'videos' / other, tmp_path / Path(first).name)
    (tmp_path / 'val.txt').write_text(f'{tmp_path / Path(first).name} 0')
    cfg = configure(tmp_path, **{'val_dataloader.dataset.ann_file': str(tmp_path / 'val.txt')})
    with pytest.raises(InputError, match='would both get the skeletons'):
        Runner.from_cfg(cfg).train()
