"""Here for the fitted estimators, which the tests of this folder share."""

import json

import cv2
import numpy as np
import pytest
import torch
from mmaction.apis import init_recognizer
from mmengine.config import Config

from msrf_mmaction.apis.poses import extract_poses
from msrf_mmaction.apis.poses.models import load_estimator
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli.main import main
from msrf_mmaction.skeleton.files import read_pickle, write_skeletons
from tests.support import randomised

pytestmark = pytest.mark.slow  # the pose models are trained first


def test_estimated_poses_score_as_those_of_msrf_poses(models, walk, tmp_path, capsys, monkeypatch):
    cfg = Config.fromfile(find_config('two_stream_demo'))
    layout = {'joints': 3, 'limbs': [(0, 1), (1, 2)], 'mirror': []}
    cfg.test_dataloader.dataset.pipeline[5].layout = layout
    model = randomised(init_recognizer(cfg, device='cpu'))
    checkpoint, stored = tmp_path / 'model.pth', tmp_path / 'skeletons.pkl'
    torch.save({'state_dict': model.state_dict(), 'meta': {'cfg': cfg.pretty_text}}, checkpoint)

    def scores(*options):
        capsys.readouterr()
        main(['predict', *map(str, (checkpoint, walk[0], '--json', '--window', 0.5, *options))])
        lines = map(json.loads, capsys.readouterr().out.splitlines())
        return [guess['score'] for line in lines for guess in line['top']]

    extract_poses(walk[0], model=models / 'one_stage.onnx', out=stored)
    estimated = scores('--pose-model', models / 'one_stage.onnx')
    assert estimated == pytest.approx(scores('--skeletons', stored), abs=1e-6)

    def picture(*options):
        main(['explain', *map(str, (checkpoint, walk[0], '--out', tmp_path / 'cam.png', *options))])
        return cv2.imread(str(tmp_path / 'cam.png'))

    drawn = picture('--pose-model', models / 'one_stage.onnx')
    assert np.array_equal(drawn, picture('--skeletons', stored))
    default = load_estimator(models / 'one_stage.onnx')
    monkeypatch.setattr('msrf_mmaction.apis.trained.load_estimator', lambda device: default)
    assert np.array_equal(drawn, picture())
    (entry,) = read_pickle(stored)['annotations']
    nobody = entry | {'keypoint_score': 0 * entry['keypoint_score']}
    write_skeletons(tmp_path / 'nobody.pkl', split={}, annotations=[nobody])
    assert estimated != pytest.approx(scores('--skeletons', tmp_path / 'nobody.pkl'), abs=1e-5)
    assert not np.array_equal(drawn, picture('--skeletons', tmp_path / 'nobody.pkl'))
