import pytest
import torch
from mmaction.registry import MODELS
from mmengine.runner import load_checkpoint

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.models import MotionHead, TwoStreamDilated3D, TwoStreamHead
from msrf_mmaction.models.motion_head import MotionClassifier, motion_statistics


def test_movement_counts_and_a_still_background_does_not():
    still = torch.rand(1, 2, 1, 4, 4).repeat(1, 1, 4, 1, 1)
    moving = still.clone()
    moving[0, 0, range(4), 0, range(4)] += 2  # the same at every time, once averaged over space
    (calm, _, _), (spread, _, trend) = motion_statistics(torch.cat([still, moving]))
    assert spread[0] > 5 * calm[0]
    assert spread[1] == pytest.approx(calm[1])
    assert trend.abs().max() < 1e-6


def test_playing_backwards_turns_only_the_trend():
    features = torch.rand(2, 3, 5, 2, 2) + torch.arange(5).view(5, 1, 1)
    forwards = motion_statistics(features)
    assert (forwards[:, 2] > 1).all()
    signs = torch.tensor([[1], [1], [-1]])
    torch.testing.assert_close(motion_statistics(features.flip(2)), forwards * signs)


@pytest.mark.parametrize('frames', [1, 3])
def test_features_that_never_change_have_finite_gradients(frames):
    features = torch.zeros(2, 4, frames, 2, 2, requires_grad=True)
    MotionHead(3, 4)(features).square().sum().backward()
    assert features.grad.isfinite().all()


def test_one_step_is_enough_for_testing_to_match_training():
    layer, batch = MotionClassifier(4, 2, dropout_ratio=0), 50 + torch.rand(6, 3, 4)
    in_training = layer(batch)
    torch.testing.assert_close(layer.eval()(batch[:1]), in_training[:1])
    assert layer.train()(batch[:1]).isfinite().all()  # a last batch of one


@pytest.mark.parametrize(
    ('build', 'message'),
    [
        (lambda: MotionHead(2, 8)(torch.rand(2, 4, 2, 2, 2)), 'gives 4 features, not 8'),
        (lambda: MotionHead(2, 4)(torch.rand(2, 4, 2, 2)), r'not \(2, 4, 2, 2\)'),
        (lambda: TwoStreamHead(2, pooling='max'), "not 'max'"),
        (lambda: TwoStreamDilated3D(shrink_skeleton=0.5), r'not 0\.5'),
    ],
)
def test_misfits_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_only_the_skeleton_shrinks():
    rgb, skeleton = TwoStreamDilated3D(widths=(4,) * 7, shrink_skeleton=2)(
        torch.rand(2, 6, 2, 128, 128)
    )
    assert (rgb.shape[-1], skeleton.shape[-1]) == (4, 2)


@pytest.mark.slow
def test_a_one_stream_checkpoint_brings_its_head_to_the_rgb_stream(tmp_path):
    backbone = {'type': 'MSRFP3DResNet', 'depth': 18, 'base_channels': 4}
    head = {'num_classes': 3, 'in_channels': 32}
    single, paired = (
        MODELS.build({'type': 'Recognizer3D', 'backbone': network, 'cls_head': head | more})
        for network, more in (
            (backbone, {'type': 'MotionHead'}),
            (
                {'type': 'TwoStreamDilated3D', 'streams': 'rgb', 'rgb': backbone},
                {'type': 'TwoStreamHead', 'streams': 'rgb', 'pooling': 'motion'},
            ),
        )
    )
    clips = torch.rand(4, 3, 2, 32, 32)
    single.cls_head(single.backbone(clips))
    torch.save(single.state_dict(), tmp_path / 'rgb.pth')
    load_checkpoint(paired, str(tmp_path / 'rgb.pth'))
    expected, actual = (
        model.eval().cls_head(model.backbone(clips)).softmax(1) for model in (single, paired)
    )
    torch.testing.assert_close(actual, expected)
