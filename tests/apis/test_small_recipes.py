import numpy as np
import pytest
import torch
from mmaction.models import ResNet3dSlowOnly
from mmaction.registry import MODELS
from mmengine.config import Config

from msrf_mmaction.apis.explain import explain
from msrf_mmaction.apis.prepare import prepare
from msrf_mmaction.apis.prepare_config import SMALL_DATASET, Source, Wishes, ready_config
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.errors import InputError
from tests.support import NARROW, ROOT, narrow_small_recipe, randomised, relative_error


@pytest.mark.parametrize(
    ('official', 'videos', 'wishes', 'recipe'),
    [
        (None, SMALL_DATASET, Wishes(), 'msrf_small'),
        (None, 180, Wishes('full'), 'msrf_ucf101'),
        ('hmdb51', 3570, Wishes(), 'msrf_ucf101'),
        ('hmdb51', 3570, Wishes('small'), 'msrf_small'),
        ('hmdb51', 3570, Wishes(skeletons=ROOT), 'msrf_two_stream_ucf101'),
        ('kinetics', 180, Wishes(), 'msrf_k400'),
    ],
)
def test_the_recipe_suits_the_dataset(official, videos, wishes, recipe, tmp_path):
    sources = {'train': Source(tmp_path / 'train.txt', tmp_path, videos)}
    text = ready_config(official, ['a', 'b'], sources, [], wishes)
    assert f'from {recipe}.py' in text
    assert 'data/skeleton' not in text


def test_a_zoo_slowonly_can_take_the_place_of_imagenet(tmp_path):
    stock = randomised(ResNet3dSlowOnly(depth=50, out_indices=(2,), **NARROW))
    stock.eval()
    torch.save({'state_dict': stock.state_dict(prefix='backbone.')}, tmp_path / 'zoo.pth')
    config = Config.fromfile(find_config('msrf_small'))
    config.model.backbone.update(
        base_channels=8, stage_blocks=(1, 1, 2), inflate=[0, 0, 1], pretrained=f'{tmp_path}/zoo.pth'
    )
    ours = MODELS.build(config.model.backbone).eval()
    ours.init_weights()
    clips = torch.randn(1, 3, 4, 32, 32)
    assert relative_error(ours(clips), stock(clips)) < 1e-4


def test_absent_skeletons_are_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r'poses\.pkl do not exist'):
        prepare(tmp_path, skeletons='poses.pkl')


@pytest.mark.parametrize('streams', [[''], ['rgb', 'skeleton']])
def test_from_folders_to_a_deployed_model(streams, figures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skeletons = figures / 'skeletons.pkl' if all(streams) else None
    options = ['--skeletons', str(skeletons)] if skeletons else []
    main(['prepare', str(figures / 'videos'), '--out', 'own', '--workers', '1', *options])
    config = Config.fromfile('own/own_config.py')
    narrow_small_recipe(config)
    config.train_cfg.max_epochs = 1
    config.train_dataloader.num_workers = config.val_dataloader.num_workers = 0
    config.train_dataloader.dataset.indices = config.val_dataloader.dataset.indices = 3
    config.dump('narrow.py')
    main(['train', 'narrow.py', '--work-dir', 'run'])

    video = next(figures.rglob('*.mp4'))
    found = explain(load_trained('run/epoch_1.pth'), video, skeletons=skeletons)
    assert [one.stream for one in found] == streams
    assert all(np.isfinite(one.heat).all() and 0 < one.score < 1 for one in found)
    # Exporting fails unless onnxruntime's scores equal PyTorch's.
    main(['export', 'run/epoch_1.pth', '--out', 'model.onnx', '--video', str(video), *options])
    assert (tmp_path / 'model.onnx').exists()
