"""What commit 75ee9a4 wrote still opens, and scores the same.

That commit made the folder `75ee9a4` from six generated videos in /data/figures, with narrow
networks. `scores.json` holds the scores that it gave. Never write these files again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from msrf_mmaction import detect, load_model, predict
from msrf_mmaction.apis.compare.dumps import read_dump
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main

pytestmark = pytest.mark.slow

STORED = Path(__file__).parent / '75ee9a4'
SCORES = json.loads((STORED / 'scores.json').read_text())
FULL_RECIPE = ('pretrained=None', 'base_channels=2', 'stage_blocks=1,1,1,1')
SMALL_RECIPE = ('pretrained=None', 'base_channels=2', 'stage_blocks=1,1,1')
NO_WORKERS = [f'{subset}_dataloader.num_workers=0' for subset in ('train', 'val', 'test')]


@pytest.fixture
def moved(tmp_path, monkeypatch):
    """A copy as the current folder, with the configs' absolute paths pointing into it."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for config in tmp_path.glob('prepared*/*_config.py'):
        config.write_text(config.read_text().replace('/data/figures', str(tmp_path)))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize('checkpoint', SCORES)
def test_checkpoints_and_published_models_score_the_same(checkpoint):
    trained = load_trained(STORED / checkpoint, device='cpu')
    assert trained.classes == ('crouch', 'kick')
    for video, expected in SCORES[checkpoint].items():
        prepared = trained.prepare(STORED / video, STORED / 'skeletons.pkl')
        np.testing.assert_allclose(trained.scores(prepared), expected, atol=1e-3)


def test_the_onnx_file_scores_the_same():
    trained = load_trained(STORED / 'published', device='cpu')
    session = onnxruntime.InferenceSession(STORED / 'model.onnx')
    assert session.get_modelmeta().custom_metadata_map['msrf_format'] == '1'
    for video, expected in SCORES['full/epoch_12.pth'].items():
        views = trained.prepare(STORED / video)['inputs'].float().contiguous().numpy()
        (scores,) = session.run(None, {'clips': views})
        np.testing.assert_allclose(scores.mean(0), expected, atol=1e-3)


def test_msrf_runs_the_onnx_file():
    model = load_model(STORED / 'model.onnx')
    for video, expected in SCORES['full/epoch_12.pth'].items():
        (result,) = predict(model, STORED / video)
        np.testing.assert_allclose(result.scores, expected, atol=1e-3)


def test_an_onnx_file_of_format_2_predicts_and_detects():
    """`onnx_2` holds a tiny export of the recipe for recordings, and its checkpoint's results."""
    folder, video = STORED.with_name('onnx_2'), STORED / 'videos/kick/kick_train_000.mp4'
    model, poses = load_model(folder / 'model.onnx'), STORED / 'skeletons.pkl'
    expected = json.loads((folder / 'results.json').read_text())
    (result,) = predict(model, video, skeletons=poses, features=True)
    np.testing.assert_allclose(result.scores, expected['scores'], atol=1e-3)
    events = detect(model, video, skeletons=poses, threshold=0.01, min_duration=0)
    assert {e.label: e.score for e in events} == pytest.approx(expected['events'], abs=1e-3)


@pytest.mark.slow
def test_a_checkpoint_of_the_small_recipe_scores_the_same():
    """Its head was fitted to statistics that code computes, so that code must never change them."""
    folder = STORED.with_name('small_recipe')
    trained = load_trained(folder / 'model.pth', device='cpu')
    for video, expected in json.loads((folder / 'scores.json').read_text()).items():
        (result,) = predict(trained, STORED / video, skeletons=STORED / 'skeletons.pkl')
        np.testing.assert_allclose(result.scores, expected, atol=5e-3)


@pytest.mark.usefixtures('moved')
def test_a_prepared_folder_with_skeletons_gives_the_stored_dump():
    options = [f'model.backbone.{s}.{o}' for s in ('rgb', 'skeleton') for o in SMALL_RECIPE]
    options += ['model.cls_head.in_channels=32,8', *NO_WORKERS]
    inputs = ['prepared/prepared_config.py', 'small/epoch_12.pth']
    main(['test', *inputs, '--dump', 'again.pkl', '--cfg-options', *options])
    stored, again = read_dump('dump.pkl'), read_dump('again.pkl')
    assert stored.labels.tolist() == again.labels.tolist() == [0, 1]
    assert stored.ranked.tolist() == again.ranked.tolist()
    assert stored.classes == again.classes == ('crouch', 'kick')


@pytest.mark.usefixtures('moved')
def test_a_run_resumes():
    options = [f'model.backbone.{option}' for option in FULL_RECIPE]
    options += ['model.cls_head.in_channels=64', 'train_dataloader.batch_size=2', *NO_WORKERS]
    options += ['train_cfg.max_epochs=13', 'optim_wrapper.optimizer.lr=0.05']
    arguments = ['--work-dir', 'full', '--resume', 'full/epoch_12.pth']
    main(['train', 'prepared_full/prepared_full_config.py', *arguments, '--cfg-options', *options])
    meta = torch.load('full/epoch_13.pth')['meta']
    assert (meta['epoch'], meta['iter']) == (13, 26)
