import runpy
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from mmaction.registry import MODELS
from mmaction.utils import GradCAM
from mmengine.dataset import pseudo_collate

from msrf_mmaction.apis.explain import explain
from msrf_mmaction.apis.explain.scales import scale_weights
from msrf_mmaction.apis.shipped_configs import STOCK
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.video import VideoReader
from tests.support import randomised, tiny_config

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings('ignore:Using a non-full backward hook')]


@pytest.fixture(scope='module')
def checkpoints(figures, tmp_path_factory):
    folder = tmp_path_factory.mktemp('explained')
    torch.manual_seed(0)
    for name in ('msrf_demo', 'two_stream_demo'):
        cfg = tiny_config(figures, folder, name)
        weights = randomised(MODELS.build(cfg.model)).state_dict()
        for key in weights:
            if key.endswith('scale_weights'):
                weights[key] *= torch.tensor([[1], [0.5], [0.25]])
        torch.save({'state_dict': weights, 'meta': {'cfg': cfg.pretty_text}}, folder / name)
    return str(folder / 'msrf_demo'), str(folder / 'two_stream_demo')


@pytest.fixture
def video(figures):
    return str(figures / 'videos/kick/kick_test_000.mp4')


def stock_heat(trained, video, layer):
    data = pseudo_collate([trained.prepare(video)])
    return GradCAM(trained.model, layer)._calculate_localization_map(data, False)[0].numpy()


@pytest.mark.parametrize('layer', ['', '/layer3/1/relu', '/layer3/0/conv2', '/layer3/0/conv2/conv'])
def test_ours_and_stock_grad_cam_agree_on_and_off_the_fast_path(checkpoints, video, layer):
    fast, plain = (load_trained(checkpoints[0], device='cpu') for _ in range(2))
    for module in plain.model.modules():
        module.fast = False
    (ours,) = explain(fast, video, layer=layer[1:] or None)
    expected = stock_heat(plain, video, f'backbone{layer}')
    assert expected[1].max() == pytest.approx(1)
    np.testing.assert_allclose(stock_heat(fast, video, f'backbone{layer}'), expected, atol=2e-3)
    np.testing.assert_allclose(ours.heat, expected[1], atol=2e-3)  # the middle clip of three


def test_the_stock_tool_runs(checkpoints, figures, video, tmp_path, monkeypatch):
    tiny_config(figures, tmp_path).dump(tmp_path / 'config.py')
    tool = str(STOCK / 'tools/visualizations/vis_cam.py')
    options = ['--device=cpu', '--target-layer-name=backbone/layer3/1/relu']
    words = [f'{tmp_path}/config.py', checkpoints[0], video, f'--out-filename={tmp_path}/cam.mp4']
    monkeypatch.setattr(sys, 'argv', [tool, *words, *options])
    runpy.run_path(tool, run_name='__main__')
    assert len(VideoReader(tmp_path / 'cam.mp4')) == 3 * 4


@pytest.mark.parametrize('crop', ['ThreeCrop', 'TenCrop'])
def test_the_view_is_the_centre_and_the_score_is_of_all_views(checkpoints, video, crop):
    def explained(step):
        trained = load_trained(checkpoints[0])
        trained.cfg.test_pipeline.insert(3, dict(type=step, crop_size=72))
        return explain(trained, video, label='Stand up')[0], trained.scores(trained.prepare(video))

    (many, scores), (centre, _) = explained(crop), explained('CenterCrop')
    assert np.array_equal(many.frames, centre.frames)
    assert (many.label, many.score) == ('stand_up', pytest.approx(scores[3]))


def test_each_stream_is_explained_by_its_own_score(checkpoints, figures, video):
    trained = load_trained(checkpoints[1])
    options = dict(label=2, layer='conv3', skeletons=figures / 'skeletons.pkl')
    rgb, skeleton = explain(trained, video, **options)
    fused = trained.scores(trained.prepare(video, options['skeletons']))
    assert (rgb.score + skeleton.score) / 2 == pytest.approx(fused[2])
    assert (skeleton.frames == 0).mean() > 0.5 > (rgb.frames == 0).mean()
    assert rgb.heat.max() == skeleton.heat.max() == 1

    trained.model.cls_head.fc_cls['rgb'].weight.data[2] = 0
    blind, same = explain(trained, video, **options)
    assert not blind.heat.any()
    assert np.array_equal(same.heat, skeleton.heat)


def test_two_checkpoints_side_by_side(checkpoints, figures, video, tmp_path, capsys):
    words = ['explain', checkpoints[0], '--beside', checkpoints[1], video, '--label', 'kick']
    words += ['--skeletons', f'{figures}/skeletons.pkl', '--name', '$a_^$', '--name', 'b']
    for out in ('cam.png', 'cam.mp4'):
        main([*words, '--out', f'{tmp_path}/{out}'])
    printed = capsys.readouterr().out
    assert all(row in printed for row in ('$a_^$: kick', 'b, rgb: kick', 'b, skeleton: kick'))
    assert cv2.imread(f'{tmp_path}/cam.png').std() > 10
    assert len(VideoReader(tmp_path / 'cam.mp4')) >= 6


def test_scale_weights(checkpoints, tmp_path):
    weights = scale_weights(load_trained(checkpoints[0]).model)
    assert list(weights.layers) == ['layer1.0', 'layer2.0', 'layer3.0', 'layer3.1']
    assert weights.layers['layer3.1'].mean(1).tolist() == [1, 0.5, 0.25]
    main(['explain', checkpoints[0], '--scales', f'--out={tmp_path}/scales.svg'])
    assert 'layer3.1' in (tmp_path / 'scales.svg').read_text()
    with pytest.raises(SystemExit, match=r'two_stream_demo\. It has no scale weights'):
        main(['explain', checkpoints[1], '--scales', f'--out={tmp_path}/scales.svg'])


def test_like_named_videos_do_not_share_skeletons(checkpoints, figures, video, tmp_path):
    namesake = shutil.copy(video.replace('kick', 'crouch'), tmp_path / Path(video).name)
    options = f'--skeletons={figures}/skeletons.pkl', f'--out={tmp_path}/cam.png'
    with pytest.raises(SystemExit, match='would both get the skeletons'):
        main(['explain', checkpoints[1], video, str(namesake), *options])
    with pytest.raises(SystemExit, match='is a folder'):
        main(['explain', checkpoints[1], str(tmp_path), *options])


def test_mistakes_are_named(checkpoints, video, tmp_path):
    for words, message in [
        (['--label=kik'], "no class 'kik'.* such as kick"),
        (['--layer=layer9'], 'one of conv1, layer1, layer2, layer3'),
        (['--out', video], 'one of the inputs'),
        (['--out', video.replace('kick_test', 'kick_train')], 'never overwritten'),
        (['--out=cam.txt'], r'ends in \.png'),
        ([f'--out={video}/cam.png'], 'not a writable folder'),
        ([f'--out={tmp_path}/new/{"x" * 300}.png'], 'name too long'),
        (['--scales'], 'either videos or --scales'),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(['explain', checkpoints[0], video, f'--out={tmp_path}/cam.png', *words])
    assert not list(tmp_path.iterdir())
