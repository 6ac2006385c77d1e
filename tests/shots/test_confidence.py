import pickle

import av
import numpy as np
import pytest
from mmengine.runner import Runner

from msrf_mmaction.apis.predict import predict
from msrf_mmaction.apis.predict.by_shots import by_shots
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.runtime.video_model import video_results
from msrf_mmaction.shots.confidence import confidence_weights
from msrf_mmaction.transforms.each_shot import EachShot
from msrf_mmaction.video.writer import encode_video
from tests.shots.scenes import scene
from tests.support import tiny_config


def test_a_sure_shot_outweighs_longer_unsure_ones():
    scores = np.array([[0.45, 0.3, 0.25], [0.05, 0.9, 0.05]])
    assert confidence_weights(scores, [40, 10]) == pytest.approx([0.2, 0.8])


@pytest.mark.slow
def test_shots_score_as_videos_of_their_own_in_predicting_and_testing(figures, tmp_path):
    first, second = scene(0, 20), scene(1, 12)
    for name, frames in {'a': first, 'b': second, 'ab': np.r_[first, second]}.items():
        pictures = (av.VideoFrame.from_ndarray(frame, 'rgb24') for frame in frames)
        encode_video(tmp_path / f'{name}.mkv', pictures, 25, codec='ffv1')
    cfg = tiny_config(figures, tmp_path / 'run')
    Runner.from_cfg(cfg).train()
    checkpoint = tmp_path / 'run' / 'epoch_1.pth'
    trained = load_trained(checkpoint)
    alone = [trained.prepare(tmp_path / f'{name}.mkv') for name in 'ab']
    shots = EachShot(trained.steps())(video_results(tmp_path / 'ab.mkv'))['shots']
    assert shots.lengths == [20, 12]
    for shot, video in zip(shots.prepared, alone, strict=True):
        assert shot['inputs'].equal(video['inputs'])
    scores = np.array([trained.scores(video) for video in alone])
    expected = pytest.approx(confidence_weights(scores, [20, 12]) @ scores, abs=1e-5)
    assert next(predict(by_shots(trained), tmp_path / 'ab.mkv')).scores == expected

    (tmp_path / 'list.txt').write_text('ab.mkv 0\na.mkv 1\n')
    cfg.test_dataloader.dataset.update(
        data_root=str(tmp_path), ann_file='list.txt', data_prefix={'video': ''}
    )
    dump = {'type': 'DumpResults', 'out_file_path': str(tmp_path / 'scores.pkl')}
    cfg.update(load_from=str(checkpoint), test_cfg={'type': 'ShotTestLoop'}, test_evaluator=[dump])
    Runner.from_cfg(cfg).test()
    joined, single = pickle.loads((tmp_path / 'scores.pkl').read_bytes())
    assert [joined['gt_label'].item(), single['gt_label'].item()] == [0, 1]
    assert joined['pred_score'].numpy() == expected
    assert single['pred_score'].numpy() == pytest.approx(scores[0], abs=1e-5)
