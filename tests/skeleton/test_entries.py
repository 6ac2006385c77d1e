import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.skeleton.entries import Entry, fields_of
from msrf_mmaction.skeleton.files import read_pickle
from tests.skeleton.annotations import compressed, dense


def entry_of(annotation):
    return Entry.from_fields(fields_of(annotation, 'a in b.pkl'), 'a in b.pkl')


def frames_shown(annotation, frames):
    """The frame that the first person's pose came from, or -1 for nobody."""
    return (entry_of(annotation).poses(frames, (72, 96))[0][0, :, 0, 0] - 1).tolist()


@given(total=st.integers(30, 60), step=st.integers(1, 5), form=st.integers(0, 3))
def test_every_frame_takes_the_nearest_estimated_one(total, step, form):
    estimated, annotation = np.arange(0, total, step), dense(total=total)
    if form == 0:
        annotation |= {key: annotation[key][:, ::step] for key in ('keypoint', 'keypoint_score')}
    elif form == 1:
        annotation['keypoint_score'][:, np.arange(total) % step > 0] = 0
    else:  # numbers from 1 can be told from those from 0 only at a step of 2
        annotation = compressed(estimated[::-1], total=total, first=int(form == 3 and step == 2))
    frames = np.arange(total + 3)
    nearest = estimated[np.abs(frames[:, None] - estimated).argmin(axis=1)]
    assert frames_shown(annotation, frames) == nearest.tolist()


def test_frames_in_which_nobody_was_found_stay_empty():
    annotation = dense()
    annotation['keypoint_score'][:, 5] = 0
    assert frames_shown(annotation, [4, 5, 6]) == [4, -1, 6]
    assert frames_shown(compressed([2, 8]), range(11)) == [-1, -1, 2, 2, -1, -1, -1, -1, 8, 8, -1]
    assert frames_shown(compressed([2, 3, 5], first=0), range(6)) == [-1, -1, 2, 3, -1, 5]
    assert frames_shown(compressed([3, 4, 39]), [3, 5, 39]) == [3, -1, 39]
    for nobody in (dense(people=0), compressed([])):
        keypoints, scores = entry_of(nobody).poses([0, 1], (10, 10))
        assert (keypoints.shape, keypoints.any(), scores.any()) == ((1, 2, 17, 2), False, False)


def test_detections_of_one_frame_become_people():
    keypoints, scores = entry_of(compressed([0, 2, 0, 0, 2])).poses([0, 2, 4], (72, 96))
    assert keypoints[:, :, 0, 1].tolist() == [[1, 2, 0], [3, 5, 0], [4, 0, 0]]
    assert scores[:, :, 0].tolist() == [[0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, 0, 0]]


def test_axes_scale_apart_in_float32_and_absent_joints_stay_at_zero():
    annotation = dense()
    annotation['keypoint'][0, 0, :4] = (95, 71), (0, 0), (np.nan, 3), (np.inf, 3)
    keypoints, scores = entry_of(annotation).poses([0], (72 * 3, 96 * 41))
    assert keypoints.dtype == scores.dtype == np.float32
    # The last pixel becomes the middle of the last 41 by 3, which float16 cannot hold.
    assert keypoints[0, 0, :4].tolist() == [[96 * 41 - 21, 72 * 3 - 2], [0, 0], [0, 0], [0, 0]]
    assert scores[0, 0, :5].tolist() == [0.5, 0, 0, 0, 0.5]


def test_lengths_must_agree():
    entry = entry_of(dense(total=100))
    assert [entry.rate('v.mp4', frames) for frames in (95, 100, 105)] == [1, 1, 1]
    assert entry.rate('v.mp4', 199, step=2) == 0.5
    for frames, advice in ((94, 'msrf poses'), (83, 'msrf poses'), (199, 'frame_step=2')):
        with pytest.raises(InputError, match=rf'v\.mp4 has {frames} frames.*b\.pkl.*100.*{advice}'):
            entry.rate('v.mp4', frames, fps=25)
    frames_first = {'keypoint': np.full((100, 2, 17, 2), 20), 'img_shape': (72, 96)}
    with pytest.raises(InputError, match=r'order \(people, frames'):
        entry_of(frames_first).rate('v.mp4', 100)
    kinetics = entry_of(compressed([0], total=300))
    assert (kinetics.rate('v', 250, fps=25), kinetics.rate('v', 300, fps=29.97)) == (1.2, 1)
    with pytest.raises(InputError, match='has 200 frames'):
        kinetics.rate('v', 200, fps=25)


def test_copies_of_kinetics_that_were_cut_otherwise_are_joined_by_time():
    kinetics = entry_of(compressed([0], total=300))
    for frames, fps, rate in ((327, 30, 1), (270, 30, 1), (272, 25, 1.2), (650, 60, 0.5)):
        assert kinetics.rate('v', frames, fps=fps) == rate
    with pytest.raises(InputError, match='has 400 frames'):
        kinetics.rate('v', 400, fps=30)


@pytest.mark.parametrize('people_axis', [True, False])
@pytest.mark.parametrize('unit', ['pixels', 'fractions', 'fractions without a size'])
@pytest.mark.parametrize('channels', ['', 'score', 'depth', 'depth score'])
def test_each_way_to_store_a_pose_gives_the_same_pixels(people_axis, unit, channels):
    pixels = np.random.uniform(5, 70, (1, 40, 33, 2))
    pixels[:, :, 30:, 1] = 200  # feet far below the frame
    extra = {'score': np.random.uniform(0.1, 1, (1, 40, 33)), 'depth': np.random.randn(1, 40, 33)}
    places = pixels if unit == 'pixels' else (pixels + 0.5) / (96, 72)
    stored = np.stack([*np.moveaxis(places, -1, 0), *map(extra.get, channels.split())], axis=-1)
    stored[:, 0], stored[:, 1], stored[:, 2] = 0, -1, np.nan
    size = None if 'without' in unit else (72, 96)
    entry = entry_of({'keypoint': stored if people_axis else stored[0], 'img_shape': size})
    keypoints, scores = entry.poses(np.arange(40), (72, 96))
    np.testing.assert_allclose(keypoints[:, 3:], pixels[:, 3:], atol=1e-3)
    expected = extra['score'][:, 3:] if 'score' in channels else 1
    np.testing.assert_allclose(scores[:, 3:], expected, atol=1e-6)
    assert not scores[:, :3].any()


def test_only_a_turned_frame_is_refused():
    for stored, decoded in (
        ((1080, 1920), (256, 456)),
        ((256, 340), (240, 176)),
        ((720, 722), (256, 256)),
    ):
        entry_of(dense(img_shape=stored)).check_video('v.mp4', decoded)
    entry_of(compressed([0]) | {'img_shape': (426, 320)}).check_video('v.mp4', (256, 340))
    with pytest.raises(InputError, match='rotated'):
        entry_of(dense(img_shape=(1920, 1080))).check_video('v.mp4', (256, 456))


@pytest.mark.parametrize(
    ('annotation', 'fault'),
    [
        ([1], 'not one annotation'),
        (dense(keypoint=None), "no 'keypoint'"),
        (dense(keypoint='text'), 'must be numbers'),
        (dense(keypoint=[[1], [1, 2]]), 'differ in length'),
        (dense(keypoint=np.zeros((40, 34))), 'people, frames, joints'),
        (dense(keypoint_score=np.zeros((1, 39, 17))), r'shape \(1, 40, 17\), not \(1, 39'),
        (dense(img_shape=None), 'img_shape'),
        (dense(img_shape=(0, 96)), 'img_shape'),
        (dense(total_frames=0), 'must be 1 or more'),
        (dense(keypoint=np.random.rand(1, 40, 17, 2) * 500 + (100, 0)), 'outside img_shape'),
        (dense(total_frames=60), 'has 40 frames, but total_frames is 60'),
        (dense(total=2, people=1001), 'limit'),
        ({'keypoint': compressed(range(40))['keypoint']}, 'give the index'),
        (dense(keypoint=np.random.randn(1, 40, 17, 3)), 'in metres'),
        (compressed([0]) | {'frame_inds': [1, 3]}, 'has 2 numbers'),
        (compressed([50]), 'frame_inds must be from 0'),
    ],
)
def test_malformed_entries_are_named(annotation, fault):
    with pytest.raises(InputError, match=rf'a in b\.pkl.*{fault}'):
        frames_shown(annotation, [0])


def test_every_detection_of_the_real_kinetics_index_lands_on_its_frame(real_data):
    for index in read_pickle(real_data / 'kinetics400/skeleton_index_sample.pkl')['annotations']:
        frames, total = index['frame_inds'] - 1, index['total_frames']
        entry = entry_of(compressed(frames) | index)
        keypoints, scores = entry.poses(np.arange(total), index['img_shape'])
        people = np.bincount(frames, minlength=total)[np.arange(total) // 2 * 2]
        assert (scores[..., 0] > 0).sum(axis=0).tolist() == people.tolist()
        assert (keypoints[0, frames, 0, 0] == frames + 1).all()
