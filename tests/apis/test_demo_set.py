import av
import numpy as np
import pytest
from mmaction.datasets import PoseDataset

from msrf_mmaction.apis.demo import run_demo
from msrf_mmaction.apis.demo.stick_figures import ACTIONS, FPS, HEIGHT, WIDTH, film, film_recording
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError


@pytest.mark.slow
def test_skeletons_load_in_stock_mmaction_and_lie_on_the_figures(figures):
    dataset = PoseDataset(str(figures / 'skeletons.pkl'), [], split='train')
    assert len(dataset) == 2 * len(ACTIONS)
    for entry in map(dataset.get_data_info, range(len(dataset))):
        with av.open(
            figures / 'videos' / ACTIONS[entry['label']] / f'{entry["frame_dir"]}.mp4'
        ) as video:
            frames = np.stack([frame.to_ndarray(format='gray') for frame in video.decode(video=0)])
        x, y = entry['keypoint'][0].round().astype(int).T
        assert frames[np.arange(len(frames)), y, x].mean() > frames.mean() + 70


def test_scenes_vary_in_size_stay_in_view_and_sometimes_cut():
    rng = np.random.default_rng(1)
    scenes = [film(action, rng) for action in ACTIONS * 20]
    assert all(((s.keypoints >= 0) & (s.keypoints < (WIDTH, HEIGHT))).all() for s in scenes)
    torsos = [s.keypoints[0, 11, 1] - s.keypoints[0, 5, 1] for s in scenes]
    assert max(torsos) > 2.7 * min(torsos)
    assert 10 < sum(bool(scene.cuts) for scene in scenes) < 40


@pytest.mark.parametrize('sways', [False, True])
def test_a_recording_changes_pose_only_during_its_events(sways):
    scene, events = film_recording(np.random.default_rng(0), rounds=2, sways=sways)
    assert sorted(action for action, _, _ in events) == sorted(ACTIONS * 2)
    assert ((scene.keypoints >= 0) & (scene.keypoints < (WIDTH, HEIGHT))).all()
    is_acting = np.zeros(len(scene.frames), bool)
    for _, start, end in events:
        is_acting[round(start * FPS) + 1 : round(end * FPS)] = True
    poses = scene.keypoints - scene.keypoints[:, :1]
    has_changed = np.abs(np.diff(poses, axis=0, prepend=poses[:1])).max(axis=(1, 2)) > 1e-6
    assert (has_changed == is_acting).mean() > 0.99
    assert (np.ptp(scene.keypoints[:, 0, 0]) > 5) == sways


def test_the_demo_leaves_a_folder_with_other_files_alone(tmp_path):
    (tmp_path / 'train.txt').write_text('mine')
    with pytest.raises(InputError, match='holds other files'):
        run_demo(tmp_path)
    with pytest.raises(SystemExit, match='holds other files'):
        main(['demo', '--tutorial-videos', str(tmp_path)])
    assert (tmp_path / 'train.txt').read_text() == 'mine'
