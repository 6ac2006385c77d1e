"""The standalone script's steps give what MMAction2's and OpenCV's give."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mmaction.registry import TRANSFORMS

from msrf_mmaction.apis.export.int8_check import is_clearly_worse
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.runtime.standalone import resize
from msrf_mmaction.runtime.steps import build_steps
from msrf_mmaction.runtime.views import with_views

sides = st.integers(2, 70)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def ours_and_stock(step, **results):
    return build_steps([step])[0](dict(results)), TRANSFORMS.build(step)(dict(results))


@given(sides, sides, sides, sides, st.booleans())
def test_resizing_equals_opencv(old_height, old_width, height, width, area):
    image, method = noise(old_height, old_width), cv2.INTER_AREA if area else cv2.INTER_LINEAR
    expected = cv2.resize(image, (width, height), interpolation=method)
    error = np.abs(resize(image, width, height, area=area).astype(int) - expected)
    assert error.max() <= area  # an average may round either way


@given(
    st.sampled_from(['SampleFrames', 'DenseSampleFrames', 'SegmentSampleFrames']),
    *(st.integers(1, most) for most in (200, 8, 5, 4)),
    st.booleans(),
)
def test_the_same_frames_are_sampled(kind, total, clip_len, clips, interval, twice):
    step = {'type': kind, 'clip_len': clip_len, 'num_clips': clips, 'test_mode': True}
    if kind != 'SegmentSampleFrames':  # stock divides by zero to sample one clip twice
        step |= {'frame_interval': interval, 'twice_sample': twice and clips > 1}
    ours, stock = ours_and_stock(step, total_frames=total, start_index=0)
    assert ours['frame_inds'].tolist() == stock['frame_inds'].tolist()


@pytest.mark.parametrize('shape', [(20, 33), (31, 20)])
@pytest.mark.parametrize(
    'step',
    [
        *({'type': crop, 'crop_size': 20} for crop in ('CenterCrop', 'ThreeCrop')),
        {'type': 'TenCrop', 'crop_size': (14, 9)},
        *({'type': 'Resize', 'scale': scale} for scale in ((-1, 27), (40, 30))),
    ],
)
def test_the_same_pixels_are_taken(step, shape):
    ours, stock = ours_and_stock(step, imgs=[noise(*shape), ~noise(*shape)], img_shape=shape)
    np.testing.assert_array_equal(ours['imgs'], stock['imgs'])


def test_views_change_clips_and_crops_but_not_the_segments_of_a_2d_model():
    sampler = {'type': 'SampleFrames', 'clip_len': 1, 'num_clips': 8}
    pipeline = [sampler | {'twice_sample': True}, {'type': 'TenCrop', 'crop_size': 9}]
    assert with_views(pipeline, '2x10') == [sampler | {'num_clips': 2}, pipeline[1]]
    in_2d = with_views([*pipeline, {'type': 'FormatShape', 'input_format': 'NCHW'}], 1)
    assert in_2d[:2] == [sampler, {'type': 'CenterCrop', 'crop_size': 9}]
    for views in (0, 'many', '1x3', 10**6):
        with pytest.raises(InputError):
            with_views(pipeline, views)


@pytest.mark.parametrize(
    ('lost', 'gained', 'has_labels', 'is_worse'),
    [(3, 0, True, False), (12, 10, True, False), (9, 0, True, True), (12, 10, False, True)],
)
def test_int8_is_worse_only_beyond_chance(lost, gained, has_labels, is_worse):
    before, after = np.tile([0.51, 0.49], (2, 200, 1))
    after[:lost] = before[200 - gained :] = [0.49, 0.51]
    assert is_clearly_worse(before, after, np.zeros(200) if has_labels else None) == is_worse
