import numpy as np
import pytest

from msrf_mmaction.skeleton.files import read_pickle
from msrf_mmaction.skeleton.layout_detection import detect_layout
from msrf_mmaction.skeleton.layouts import COCO, LAYOUTS
from tests.skeleton.bodies import in_layout


def poses_by_video(path):
    for annotation in read_pickle(path)['annotations']:
        present = annotation['keypoint_score'][0, ..., None] > 0
        yield np.where(present, annotation['keypoint'][0].astype(float), np.nan)[::8]


@pytest.mark.parametrize('name', LAYOUTS)
def test_each_layout_is_told_from_the_others_and_mirrors_as_coco_does(figures, name):
    coco = np.concatenate([*poses_by_video(figures / 'skeletons.pkl')])
    poses = in_layout(name, coco)
    assert detect_layout(poses) == name
    swapped = in_layout(name, coco[:, COCO.mirrored()])
    np.testing.assert_allclose(poses[:, LAYOUTS[name].mirrored()], swapped)


def test_without_evidence_the_assumed_or_the_more_common_layout_stays():
    for poses in (np.random.rand(9, 25, 2), np.full((9, 25, 2), np.nan), np.zeros((0, 25, 2))):
        assert detect_layout(poses) == 'openpose25'
        assert detect_layout(poses, 'nturgb+d') == 'nturgb+d'
    assert detect_layout(np.random.rand(9, 5, 2)) is None


@pytest.mark.parametrize('name', ['coco', 'h36m', 'openpose25', 'nturgb+d'])
def test_real_poses_show_their_layout_and_no_clip_suggests_another(real_data, name):
    clips = [in_layout(name, poses) for poses in poses_by_video(real_data / 'ucf101/skeletons.pkl')]
    assert detect_layout(np.concatenate(clips)) == name
    assert {detect_layout(clip, name) for clip in clips} == {name}
