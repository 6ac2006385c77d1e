import numpy as np
import pytest
import torch
from mmaction.models import ActionDataPreprocessor
from mmengine.dataset import Compose, pseudo_collate

from msrf_mmaction.core.errors import InputError

DOT = dict(joints=1, limbs=[])
RENDER = dict(type='RenderSkeleton')
FLIP = dict(type='Flip', flip_ratio=1)
RESIZE = dict(type='Resize', scale=(-1, 48))
SINGLE_CROPS = [
    dict(type='RandomCrop', size=56),
    dict(type='CenterCrop', crop_size=(61, 50)),
    dict(type='RandomResizedCrop', area_range=(0.8, 1.0)),
    dict(type='MultiScaleCrop', input_size=56, scales=(1, 0.875), random_crop=True),
]
MULTI_CROPS = [dict(type='ThreeCrop', crop_size=48), dict(type='TenCrop', crop_size=44)]
MOVES = [
    [],
    [FLIP],
    [dict(type='Resize', scale=(300, 60), keep_ratio=False)],
    [dict(type='RandomRescale', scale_range=(100, 200)), FLIP],
    [FLIP, RESIZE, FLIP],
    *([crop, FLIP, RESIZE] for crop in SINGLE_CROPS),
    [SINGLE_CROPS[0], FLIP],
    [dict(type='MMCompact', threshold=0, padding=6), RESIZE],
]
LOADING = [
    dict(type='VideoInit'),
    dict(type='SegmentSampleFrames', clip_len=4, test_mode=True),
    dict(type='VideoDecode'),
    dict(type='LoadSkeleton'),
]


def blobs():
    """Frames that show a blob at their one joint. The first is listed twice."""
    places = np.array([(38.3, 30.6), (41.0, 35.2), (43.7, 33.0)], np.float32)
    distances = np.linalg.norm(np.indices((80, 64)).T - places[:, None, None], axis=-1)
    imgs = list(np.repeat(255 * np.exp(-(distances[..., None] ** 2) / 8), 3, -1).astype(np.uint8))
    return dict(
        imgs=[imgs[0], *imgs],
        keypoint=places[None, [0, 0, 1, 2], None],
        keypoint_score=np.ones((1, 4, 1), np.float32),
        img_shape=(64, 80),
        modality='RGB',
    )


def centroid(plane):
    return np.tensordot(np.indices(plane.shape), plane) / plane.sum()


@pytest.fixture
def run(figures):
    def run(*steps):
        video, skeletons = figures / 'videos/kick/kick_test_000.mp4', figures / 'skeletons.pkl'
        results = dict(filename=str(video), skeletons=skeletons, start_index=0, modality='RGB')
        return Compose(steps)(results)

    return run


@pytest.mark.parametrize(
    ('before', 'after'),
    [
        *((moves, []) for moves in MOVES),
        *(([], moves) for moves in MOVES),
        *(([RESIZE, FLIP], [crop]) for crop in MULTI_CROPS),
    ],
    ids=lambda steps: '+'.join(step['type'] for step in steps),
)
def test_the_drawing_stays_within_a_tenth_of_a_pixel(before, after):
    results = Compose([*before, dict(RENDER, layout=DOT, thickness=4), *after])(blobs())
    for img in results['imgs']:
        assert (img.dtype, img.shape[2]) == (np.uint8, 6)
        np.testing.assert_allclose(centroid(img[..., 3]), centroid(img[..., 0]), atol=0.1)


@pytest.mark.parametrize('crop', SINGLE_CROPS + MULTI_CROPS, ids=lambda crop: crop['type'])
def test_limbs_lie_on_the_figure_of_a_real_video(run, crop):
    sampling = dict(LOADING[1], clip_len=30)
    steps = [RESIZE, FLIP, RENDER, crop] if crop in MULTI_CROPS else [crop, FLIP, RENDER]
    imgs = np.array(run(LOADING[0], sampling, *LOADING[2:], *steps)['imgs'])
    grey, drawn = imgs[..., :3].mean(axis=-1), imgs[..., 3:].max(axis=-1) > 250
    on_limbs = grey[drawn].mean()
    assert on_limbs > grey.mean() + 50
    for shift, axis in ((1, 1), (-1, 1), (1, 2), (-1, 2)):
        assert on_limbs > grey[np.roll(drawn, shift, axis)].mean()


def test_flip_swaps_sides_moves_the_first_column_and_leaves_absent_joints():
    results = blobs() | dict(
        keypoint=np.array([[[(0, 5), (9, 6), (0, 0)]]], np.float32),
        keypoint_score=np.array([[[0.5, 1, 0]]]),
    )
    flip = Compose([dict(FLIP, left_kp=[0], right_kp=[1])])
    flipped = flip(dict(results))
    assert flipped['keypoint'].tolist() == [[[[70, 6], [79, 5], [0, 0]]]]
    assert flipped['keypoint_score'].tolist() == [[[1, 0.5, 0]]]
    # Published pose models keep the inputs that they were trained on.
    assert flip(results | dict(modality='Pose'))['keypoint'][0, 0, :, 0].tolist() == [71, 0, 0]


@pytest.mark.parametrize('rgb', [True, False])
@pytest.mark.parametrize('crop', MULTI_CROPS, ids=lambda crop: crop['type'])
def test_every_view_of_a_centred_drawing_is_what_training_saw(run, crop, rgb):
    render = dict(RENDER, centred=True, rgb=rgb)
    one_crop = dict(type='RandomCrop', size=crop['crop_size'])
    plain = np.array(run(*LOADING, RESIZE, one_crop, render)['imgs'])[..., -3:]
    flipped = np.array(run(*LOADING, RESIZE, one_crop, FLIP, render)['imgs'])[..., -3:]
    views = np.array(run(*LOADING, RESIZE, render, crop)['imgs'])
    expected = [plain] * 3 if crop['type'] == 'ThreeCrop' else [plain, flipped] * 5
    np.testing.assert_allclose(views[..., -3:], np.concatenate(expected), atol=1)
    assert plain.any(axis=(0, 2, 3)).mean() > 0.85
    if rgb:
        np.testing.assert_array_equal(views[..., :3], run(*LOADING, RESIZE, crop)['imgs'])


def test_stock_formatting_and_preprocessing_take_six_channels(run):
    sampling = dict(LOADING[1], num_clips=2)
    ending = dict(type='FormatShape', input_format='NCTHW'), dict(type='PackActionInputs')
    steps = LOADING[0], sampling, *LOADING[2:], RESIZE, dict(type='ColorJitter')
    sample = run(*steps, RENDER, MULTI_CROPS[1], *ending)
    preprocess = ActionDataPreprocessor([128] * 3 + [0] * 3, [255] * 6, format_shape='NCTHW')
    inputs = preprocess(pseudo_collate([sample]))['inputs']
    assert inputs.shape == (1, 20, 6, 4, 44, 44)
    assert [float(f(inputs[:, :, 3:])) for f in (torch.min, torch.median, torch.max)] == [0, 0, 1]


def test_the_drawing_alone_is_the_last_three_channels(run):
    both = np.array(run(*LOADING, RENDER)['imgs'])
    np.testing.assert_array_equal(both[..., :3], run(*LOADING)['imgs'])
    np.testing.assert_array_equal(both[..., 3:], run(*LOADING, dict(RENDER, rgb=False))['imgs'])


ROTATE = dict(type='TorchVisionWrapper', op='RandomRotation', degrees=30)
BLUR = dict(type='TorchVisionWrapper', op='GaussianBlur', kernel_size=3)


@pytest.mark.parametrize(
    ('steps', 'fix'),
    [
        *(([*LOADING, RESIZE, crop, RENDER], 'before ThreeCrop') for crop in MULTI_CROPS),
        *(
            ([*LOADING[:3], step, LOADING[3]], 'straight after')
            for step in (RESIZE, FLIP, *SINGLE_CROPS, MULTI_CROPS[1])
        ),
        ([*LOADING[:2], LOADING[3]], 'straight after'),
        ([*LOADING[:3], RENDER], 'then LoadSkeleton'),
        ([*LOADING[:2], dict(LOADING[2], mode='efficient'), LOADING[3]], 'accurate'),
        ([*LOADING, ROTATE, RENDER], 'after RenderSkeleton'),
        ([*LOADING, dict(type='PoseCompact'), RENDER], 'PoseCompact'),
        ([*LOADING, dict(type='FormatShape', input_format='NCTHW'), RENDER], 'before FormatShape'),
        ([*LOADING, RENDER, RENDER], 'twice'),
        ([*LOADING, RENDER, dict(type='ColorJitter')], 'before RenderSkeleton'),
        ([*LOADING, dict(RENDER, rgb=False), dict(type='FastColorJitter')], 'before Render'),
        ([*LOADING, dict(RENDER, layout='openpose')], '17 joints, but the layout has 18'),
    ],
)
def test_a_wrong_order_is_refused_with_its_fix(run, steps, fix):
    with pytest.raises(InputError, match=fix):
        run(*steps)


def test_torchvision_may_blur_before_the_drawing_and_rotate_after_it():
    results = Compose([BLUR, dict(RENDER, layout=DOT, thickness=4), ROTATE])(blobs())
    for img in results['imgs']:
        np.testing.assert_allclose(centroid(img[..., 3]), centroid(img[..., 0]), atol=0.3)
