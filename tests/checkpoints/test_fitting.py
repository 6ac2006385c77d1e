from pathlib import Path

import pytest
import torch
import torchvision
from mmaction.apis import init_recognizer
from mmaction.models import ResNet3dSlowOnly
from mmengine.config import Config
from mmengine.runner import Runner, load_checkpoint
from safetensors.torch import save_file

from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.models import MSRFP3DResNet
from tests.support import NARROW, randomised, relative_error, tiny_config

CLIPS = torch.randn(2, 3, 4, 40, 40)
NO_UPDATES = {'optim_wrapper.optimizer.lr': 0.0, 'model.backbone.norm_eval': True}


@pytest.fixture(scope='module')
def slowonly(figures, tmp_path_factory):
    """A stock SlowOnly, and the checkpoint that the stock runner wrote of it."""
    cfg = tiny_config(figures, tmp_path_factory.mktemp('slowonly'))
    cfg.model.backbone.update(type='ResNet3dSlowOnly', zero_init_residual=False)
    del cfg.model.backbone.scales, cfg.model.backbone.fusion
    model = Runner.from_cfg(cfg).train()
    model.eval()
    return model, f'{cfg.work_dir}/epoch_1.pth'


@pytest.fixture
def runner(figures, tmp_path):
    return lambda **options: Runner.from_cfg(tiny_config(figures, tmp_path, **options))


@pytest.fixture
def backbone_only(slowonly, tmp_path):
    torch.save(slowonly[0].backbone.state_dict(), tmp_path / 'bare.pth')
    return str(tmp_path / 'bare.pth')


def same_features(actual, expected):
    actual.eval()
    expected.eval()
    with torch.no_grad():
        return relative_error(actual(CLIPS), expected(CLIPS)) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize(
    ('key', 'prefixed'), [('load_from', False), ('model.backbone.pretrained', True)]
)
def test_training_starts_from_what_slowonly_computes(
    key, prefixed, slowonly, backbone_only, runner
):
    model = runner(**{key: slowonly[1] if prefixed else backbone_only}, **NO_UPDATES).train()
    assert same_features(model.backbone, slowonly[0].backbone)


@pytest.mark.slow
def test_init_cfg_is_honoured(slowonly, runner):
    start = {'type': 'Pretrained', 'checkpoint': slowonly[1], 'prefix': 'backbone.'}
    model = runner(**{'model.backbone.init_cfg': start}).model
    model.init_weights()
    assert same_features(model.backbone, slowonly[0].backbone)


@pytest.mark.slow
def test_slowonly_predicts_the_same_through_the_stock_api(slowonly, figures, tmp_path):
    model = init_recognizer(tiny_config(figures, tmp_path), slowonly[1], device='cpu')
    scores = [m(CLIPS[None], stage='head') for m in (model, slowonly[0])]
    assert relative_error(*scores) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize('options', [{'fusion': 'sum'}, {'scales': (2, 3)}])
def test_single_scale_weights_that_change_meaning_only_start_training(
    options, slowonly, runner, tmp_path
):
    options = {'model': {'backbone': options}}
    with pytest.raises(InputError, match=r'epoch_1\.pth.*trained with one scale'):
        runner(load_from=slowonly[1], **options).test()
    with pytest.raises(InputError, match='trained with one scale'):
        init_recognizer(runner(**options).cfg, slowonly[1], device='cpu')
    runner(load_from=slowonly[1], **options).train()
    assert 'acc/top1' in runner(load_from=str(tmp_path / 'epoch_1.pth'), **options).test()


@pytest.mark.slow
def test_another_head_is_replaced_for_training_and_refused_otherwise(slowonly, runner):
    options = {'load_from': slowonly[1], 'model.cls_head.num_classes': 7, **NO_UPDATES}
    for attempt in (runner(**options).test, runner(resume=True, **options).train):
        with pytest.raises(InputError, match=r'cls_head\.fc_cls.*\(5, 256\).*\(7, 256\)'):
            attempt()
    training = runner(experiment_name='new head', **options)
    assert same_features(training.train().backbone, slowonly[0].backbone)
    log = Path(training.logger.log_file).read_text()
    assert log.count('Replaced for fine-tuning: cls_head.fc_cls') == 1
    assert 'do not match exactly' not in log


@pytest.mark.slow
def test_a_checkpoint_without_a_head_is_refused_for_testing(backbone_only, runner):
    with pytest.raises(InputError, match='not in the checkpoint'):
        runner(load_from=backbone_only).test()


def started_from(weights, path, **options):
    torch.save(weights, path)
    backbone = MSRFP3DResNet(pretrained=str(path), **options)
    backbone.init_weights()
    return backbone


@pytest.mark.parametrize(
    ('trained', 'wanted', 'advice'),
    [
        ({'scales': (1, 2, 4)}, {}, r'scales="\[1, 2, 4\]"'),
        ({'scales': (1, 2), 'fusion': 'sum'}, {'fusion': 'sum'}, r'scales="\[1, 2\]"'),
        ({'fusion': 'sum'}, {'scales': 1}, r'scales="\[1, 2, 3\]"'),
        ({}, {'fusion': 'sum'}, 'fusion=learned'),
        ({'stage_blocks': (1, 1, 1, 1)}, {}, 'missing.*depth'),
        ({'stage_blocks': (1, 1, 3, 1)}, {}, 'unexpected.*depth'),
        ({'base_channels': 16}, {}, 'another shape'),
    ],
)
def test_weights_of_another_network_are_refused(trained, wanted, advice, tmp_path):
    weights = dict(MSRFP3DResNet(**NARROW | trained).state_dict())
    with pytest.raises(InputError, match=rf'other\.pth.*{advice}'):
        started_from(weights, tmp_path / 'other.pth', **NARROW, **wanted)


def test_weights_without_a_resnet_are_refused(tmp_path):
    with pytest.raises(InputError, match='no ResNet backbone'):
        started_from({'encoder.weight': torch.ones(1)}, tmp_path / 'other.pth', **NARROW)


def test_summed_weights_mean_the_same_under_learned_fusion(tmp_path):
    summed = randomised(MSRFP3DResNet(fusion='sum', **NARROW))
    assert same_features(started_from(summed.state_dict(), tmp_path / 'sum.pth', **NARROW), summed)


def test_non_local_blocks_may_be_added_for_training(tmp_path):
    stock = randomised(ResNet3dSlowOnly(**NARROW))
    ours = started_from(
        stock.state_dict(), tmp_path / 'stock.pth', non_local=(0, 1, 0, 0), **NARROW
    )
    assert same_features(ours, stock)  # a new non-local block starts as the identity


def test_plain_load_state_dict():
    stock = randomised(ResNet3dSlowOnly(**NARROW))
    learned, summed = (MSRFP3DResNet(fusion=fusion, **NARROW) for fusion in ('learned', 'sum'))
    for network in (learned, summed):
        network.load_state_dict(stock.state_dict(), strict=False)
        assert torch.equal(network.layer1[0].conv2.conv.weight, stock.layer1[0].conv2.conv.weight)
    assert learned.layer1[0].conv2.conv.scale_weights.T.tolist() == [[1, 0, 0]] * 8
    assert same_features(learned, stock)


@pytest.mark.slow
@pytest.mark.parametrize(('depth', 'suffix'), [(18, '.pth'), (50, '.safetensors')])
def test_imagenet_weights_inflate_as_in_stock_slowonly(depth, suffix, tmp_path):
    weights = randomised(torchvision.models.get_model(f'resnet{depth}')).state_dict()
    torch.save(weights, tmp_path / 'image.pth')
    save_file(weights, tmp_path / 'image.safetensors')
    stock = ResNet3dSlowOnly(depth=depth, pretrained=str(tmp_path / 'image.pth'))
    ours = MSRFP3DResNet(depth=depth, pretrained=str(tmp_path / f'image{suffix}'))
    stock.init_weights()
    ours.init_weights()
    assert same_features(ours, stock)


@pytest.mark.slow
def test_timm_weights_by_name(tmp_path, monkeypatch):
    revision = tmp_path / 'models--timm--resnet18.a1_in1k' / 'snapshots' / ('0' * 40)
    revision.mkdir(parents=True)
    (revision.parents[1] / 'refs').mkdir()
    (revision.parents[1] / 'refs' / 'main').write_text(revision.name)
    weights = torchvision.models.resnet18().state_dict()
    save_file(weights, revision / 'model.safetensors')
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path))
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)

    backbone = MSRFP3DResNet(depth=18, pretrained='timm/resnet18.a1_in1k')
    backbone.init_weights()
    assert torch.equal(backbone.conv1.conv.weight[:, :, 0], weights['conv1.weight'])
    with pytest.raises(InputError, match='timm/absent is not a file'):
        backbone.init_weights('timm/absent')


@pytest.mark.slow
def test_a_wrapped_model_loads(slowonly, runner):
    model = runner().model
    load_checkpoint(torch.nn.DataParallel(model), slowonly[1])
    assert same_features(model.backbone, slowonly[0].backbone)


@pytest.mark.slow
def test_a_slowonly_run_cannot_resume_under_learned_fusion(slowonly, runner):
    with pytest.raises(InputError, match='Start a new run'):
        runner(load_from=slowonly[1], resume=True).train()


@pytest.mark.slow
@pytest.mark.parametrize('backbone', ['ResNet3dSlowOnly', 'MSRFP3DResNet'])
def test_a_checkpoint_with_the_mean_and_deviation_predicts(slowonly, backbone, tmp_path, recwarn):
    model, path = slowonly
    cfg = Config.fromfile(next(Path(path).parent.glob('*.py')))
    cfg.model.backbone.type = backbone
    mean, std = model.data_preprocessor.mean, model.data_preprocessor.std

    def loaded(mean):
        statistics = {'data_preprocessor.mean': mean, 'data_preprocessor.std': std}
        torch.save({'state_dict': model.state_dict() | statistics}, tmp_path / 'old.pth')
        return load_trained(tmp_path / 'old.pth', config=cfg, device='cpu').model

    assert same_features(loaded(mean).backbone, model.backbone)
    assert not any('data_preprocessor' in str(warning.message) for warning in recwarn)
    with pytest.warns(UserWarning, match=r'trained with data_preprocessor\.mean'):
        assert loaded(mean + 9).data_preprocessor.mean.equal(mean)
