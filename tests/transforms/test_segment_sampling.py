import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.transforms import SegmentSampleFrames


def sample(total_frames, start_index=0, **options):
    return SegmentSampleFrames(**options)(
        {'total_frames': total_frames, 'start_index': start_index, 'filename': 'a.mp4'}
    )


@given(
    st.integers(1, 5000), st.integers(1, 40), st.integers(1, 4), st.booleans(), st.integers(0, 1)
)
def test_one_frame_from_each_segment(total, clip_len, num_clips, test_mode, start):
    results = sample(total, start, clip_len=clip_len, num_clips=num_clips, test_mode=test_mode)
    assert (results['clip_len'], results['num_clips']) == (clip_len, num_clips)
    assert results['frame_inds'].dtype == np.int32
    frames = results['frame_inds'].reshape(num_clips, clip_len) - start
    edges = np.arange(clip_len + 1) * total / clip_len
    assert ((frames > edges[:-1] - 1) & (frames < edges[1:]) & (frames >= 0)).all()
    assert (np.diff(frames) >= (total >= clip_len)).all()


def test_training_reaches_every_frame():
    assert set(sample(23, num_clips=200)['frame_inds']) == set(range(23))


def test_testing_takes_the_middles_and_leaves_the_random_state():
    before = np.random.get_state()
    assert sample(100, test_mode=True)['frame_inds'].tolist() == [12, 37, 62, 87]
    assert sample(80, clip_len=2, num_clips=2, test_mode=True)['frame_inds'].tolist() == [
        10,
        50,
        30,
        70,
    ]
    np.testing.assert_equal(np.random.get_state(), before)


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r'a\.mp4 has no frames'):
        sample(0)
    with pytest.raises(InputError, match='clip_len'):
        sample(9, clip_len=0)
    with pytest.raises(TypeError, match='num_clip'):
        sample(9, num_clip=2)
