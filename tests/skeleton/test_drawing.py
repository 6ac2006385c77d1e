import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.apis.demo.stick_figures import film
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.skeleton.centring import centred
from msrf_mmaction.skeleton.drawing import Pen
from msrf_mmaction.skeleton.layouts import COCO, LAYOUTS, Layout, get_layout

STICK = Layout(2, [(0, 1)])
POSE = film('kick', np.random.default_rng(2)).keypoints[10]
POSE = (POSE - POSE.min(axis=0)) / np.ptp(POSE[:, 1])  # one unit tall
places = st.floats(-15, 35, width=32)


@given(st.tuples(places, places, places, places), st.floats(0.5, 6), st.floats(0, 1.5))
def test_a_limb_matches_its_definition_at_every_pixel(ends, thickness, score):
    start, end = np.reshape(ends, (2, 2))
    pixels = np.indices((24, 18)).T

    def cover(a, b, width):
        along = np.clip((pixels - a) @ (b - a) / max((b - a) @ (b - a), 1e-12), 0, 1)
        distance = np.linalg.norm(pixels - a - along[..., None] * (b - a), axis=-1)
        return np.clip(width / 2 + 0.5 - distance, 0, 1)

    weaker, dot = min(score, 1), 1.5 * thickness
    parts = cover(start, end, thickness) * weaker, cover(start, start, dot) * weaker
    expected = 255 * np.max([*parts, cover(end, end, dot)], axis=0)
    (drawing,) = Pen(STICK, thickness).draw(
        np.array([[[start, end]]]), np.array([[[score, 1]]]), (18, 24)
    )
    np.testing.assert_allclose(drawing[..., 0], expected, atol=0.6)
    assert not drawing[..., 1:].any()


@pytest.mark.parametrize('layout', LAYOUTS.values(), ids=LAYOUTS)
def test_sides_and_the_order_of_people_leave_no_trace(layout):
    keypoints = np.random.randint(0, 160, (5, 2, layout.joints, 2)) / 4
    scores, pen, swap = np.random.rand(5, 2, layout.joints), Pen(layout, 2), layout.mirrored()
    drawing = pen.draw(keypoints, scores, (40, 40))
    other = pen.draw(keypoints[::-1, :, swap], scores[::-1, :, swap], (40, 40))
    assert np.abs(drawing.astype(int) - other).max() <= 1
    alone = [pen.draw(keypoints[[i]], scores[[i]], (40, 40)) for i in range(5)]
    np.testing.assert_array_equal(drawing, np.max(alone, axis=0))
    assert {joint for limb in layout.limbs for joint in limb} == set(range(layout.joints))


def test_the_colours_that_trained_models_know_do_not_change():
    limbs, joints = COCO.colours()
    assert limbs[[0, 1, 2, 4, 5]].round().tolist() == [
        [255, 0, 0],
        [0, 74, 255],
        [149, 255, 0],
        [255, 0, 223],
        [0, 255, 212],
    ]
    assert len(np.unique(limbs, axis=0)) == 10
    assert joints[9].tolist() == limbs[5].tolist()


def test_joints_that_are_absent_or_not_numbers_draw_nothing():
    keypoints = np.array([(5, 5), (np.nan, 5), (5, np.inf), (1e30, 5), (5, 5), (5, 5)])
    scores = np.array([0, 1, 1, 1, np.nan, -1])
    pen = Pen(Layout(6, [(i, i + 1) for i in range(5)]), 2)
    assert not pen.draw(keypoints[None, None], scores[None, None], (9, 9)).any()
    assert not pen.draw(np.zeros((0, 1, 6, 2)), np.zeros((0, 1, 6)), (9, 9)).any()


@pytest.mark.parametrize(
    'layout',
    [
        'cocoa',
        {'limbs': []},
        {'joints': 0, 'limbs': []},
        {'joints': 2, 'limbs': [(1, 2)]},
        {'joints': 2, 'limbs': [0, 1]},
        {'joints': 3, 'limbs': [], 'mirror': [(0, 1), (1, 2)]},
    ],
)
def test_bad_layouts_are_refused(layout):
    with pytest.raises(InputError, match=r'layout|joint'):
        get_layout(layout)


def framed(*people):
    keypoints = np.array(people)
    return centred(keypoints, np.ones(keypoints.shape[:-1]), (101, 121))


@given(st.floats(20, 300), places, places)
def test_centring_forgets_place_and_size(size, x, y):
    (pose,) = framed([POSE * size + (x, y)])[0]
    np.testing.assert_allclose((pose.min(axis=0) + pose.max(axis=0)) / 2, (60, 50), atol=1e-3)
    np.testing.assert_allclose(pose - pose.min(axis=0), POSE * 0.9 * 101, atol=1e-3)


def test_the_view_keeps_a_leap_follows_a_walk_and_starts_afresh_at_a_cut():
    pose = 50 * POSE
    standing, leaping = framed([pose, pose - (0, 10)])[0]
    np.testing.assert_allclose(standing[:, 1] - leaping[:, 1], np.ptp(standing[:, 1]) / 5, 1e-4)
    walk = framed([pose + np.array([15 * t, 0]) for t in range(16)])[0]
    assert 10 < walk[..., 0].min() < walk[..., 0].max() < 110
    assert np.ptp(walk[..., 1], axis=1).min() > 70
    for after_cut in (pose + 200, pose * 2.5):
        clip = framed([pose] * 3 + [after_cut] * 3)[0]
        np.testing.assert_allclose(clip[0], clip[-1], atol=1e-3)


def test_bystanders_strays_and_lost_legs_do_not_move_the_view():
    alone = framed([50 * POSE] * 5)
    keypoints, scores = np.array([[50 * POSE] * 5, [15 * POSE + 90] * 5]), np.ones((2, 5, 17))
    keypoints[0, 0, 9], scores[0, 0, 9] = 400, 0.1
    scores[0, 2, 11:] = scores[:, 4] = 0
    actual = centred(keypoints, scores, (101, 121))
    np.testing.assert_allclose(actual[0, :4, :9], alone[0, :4, :9], atol=1e-3)
    assert not centred(keypoints, 0 * scores, (9, 9)).any()
    np.testing.assert_allclose(framed([np.full((17, 2), 7)])[0, 0], [(60, 50)] * 17)
