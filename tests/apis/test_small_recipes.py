import shutil

import numpy as np
import pytest
import torch
from mmaction.models import ResNet3dSlowOnly
from mmaction.registry import MODELS
from mmengine.config import Config

from msrf_mmaction.apis.explain import explain
from msrf_mmaction.apis.prepare import prepare
from msrf_mmaction.apis.prepare.config import ConfigOptions, ListFile, ready_config
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from tests.support import NARROW, ROOT, narrow_small_recipe, randomised, relative_error


@pytest.mark.parametrize(
    ('official', 'options', 'recipe'),
    [
        (None, ConfigOptions('small'), 'dinov2_small'),
        (None, ConfigOptions('small', ROOT), 'dinov2_two_stream'),
        (None, ConfigOptions('small', ROOT, has_spans=True), 'dinov2_recordings_two_stream'),
        ('hmdb51', ConfigOptions('full'), 'msrf_ucf101'),
        ('hmdb51', ConfigOptions('full', ROOT), 'msrf_two_stream_ucf101'),
        ('kinetics', ConfigOptions('full'), 'msrf_k400'),
    ],
)
def test_the_recipe_suits_the_dataset(official, options, recipe, tmp_path):
    sources = {'train': ListFile(tmp_path / 'train.txt', tmp_path)}
    text = ready_config(official, ['a', 'b'], sources, [], options)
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


@pytest.mark.parametrize('name', ['absent.pkl', 'train.txt'])
def test_what_is_no_skeleton_file_is_refused_before_any_work(name, figures, tmp_path):
    with pytest.raises(InputError, match=name):
        prepare(tmp_path, skeletons=figures / name)


@pytest.mark.slow
def test_only_videos_with_skeletons_are_listed(figures, tmp_path):
    videos, out = shutil.copytree(figures / 'videos', tmp_path / 'videos'), tmp_path / 'out'
    options = {'out': out, 'skeletons': figures / 'skeletons.pkl', 'workers': 1}
    first, *others = sorted(videos.rglob('*.mp4'))
    late = first.rename(first.with_stem('filmed later'))
    data = prepare(videos, **options)
    [(cause, report)] = data.left_out
    assert (cause, str(late) in report) == ('without skeletons', True)
    assert sum(subset.videos for subset in data.subsets.values()) == len(others)

    shutil.copy(late, others[0].with_suffix('.mov'))
    with pytest.raises(InputError, match='would both get the skeletons'):
        prepare(videos, **options)
    shutil.copy(others[0], others[0].with_suffix('.mov'))
    with pytest.raises(InputError, match='its copy would have no skeletons'):
        prepare(videos, repack=True, **options)
    with pytest.raises(InputError, match=r'No video in .* has usable skeletons'):
        prepare(videos, **options | {'skeletons': out})


@pytest.mark.parametrize('name', ['msrf_small', 'two_stream_small'])
def test_a_model_in_half_precision_scores_alike(name):
    config = Config.fromfile(find_config(name))
    narrow_small_recipe(config)
    model = randomised(MODELS.build(config.model)).eval()
    clips = torch.randn(2, len(config.model.data_preprocessor.mean), 2, 32, 32)
    with torch.no_grad():
        expected = model.cls_head(model.backbone(clips))
        actual = model.half().cls_head(model.backbone(clips.half()))
    assert relative_error(actual, expected) < 0.05


def test_an_option_that_reaches_neither_stream_is_refused():
    config = Config.fromfile(find_config('two_stream_small'))
    narrow_small_recipe(config)
    MODELS.build({**config.model.backbone, 'widths': (8,) * 7})  # as a base config leaves it
    with pytest.raises(InputError, match=r'model\.backbone\.scales would change nothing'):
        MODELS.build({**config.model.backbone, 'scales': 1})


@pytest.mark.slow
@pytest.mark.parametrize('has_skeletons', [False, True])
def test_from_folders_to_a_deployed_model(has_skeletons, figures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skeletons = figures / 'skeletons.pkl' if has_skeletons else None
    options = ['--skeletons', str(skeletons)] if skeletons else []
    main(['prepare', str(figures / 'videos'), '--out', 'own', '--workers', '1', *options])
    config = Config.fromfile('own/own_config.py')
    config.model.backbone.encoder.update(name='test_vit', pretrained=None)
    config.train_dataloader.num_workers = 0
    config.dump('narrow.py')
    main(['train', 'narrow.py', '--work-dir', 'run'])

    video = next(figures.rglob('*.mp4'))
    found = explain(load_trained('run/best_epoch_1.pth'), video, skeletons=skeletons)
    assert [one.frames.shape for one in found] == [(8, 168, 224, 3)]
    assert all(np.isfinite(one.heat).all() and 0 < one.score < 1 for one in found)
    # Exporting fails unless onnxruntime's scores equal PyTorch's.
    main(['export', 'run/best_epoch_1.pth', '--out', 'model.onnx', '--video', str(video), *options])
    assert (tmp_path / 'model.onnx').exists()
