import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from mmaction.registry import MODELS

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.models.snippets import SnippetBackbone, TimmEncoder
from msrf_mmaction.models.snippets.motion import describe_motion
from msrf_mmaction.models.snippets.optical_flow import optical_flow
from msrf_mmaction.models.snippets.statistics import pose_statistics, video_statistics
from msrf_mmaction.transforms.snippets import snippet_frames


def texture(*shape):
    coarse = torch.rand(1, 1, shape[0] // 8, shape[1] // 8)
    return 255 * F.interpolate(coarse, shape, mode='bicubic').clamp(0, 1)


def moving_square(right, down, frames=3):
    """(1, 3, frames, 96, 128) pixels of a textured square on a still background."""
    clip, square = texture(96, 128).repeat(1, frames, 1, 1), texture(32, 32)[0, 0]
    for time in range(frames):
        top, left = 32 + down * (time - frames // 2), 48 + right * (time - frames // 2)
        clip[0, time, top : top + 32, left : left + 32] = square
    return clip[:, None].expand(-1, 3, -1, -1, -1)


@pytest.mark.parametrize(('right', 'down'), [(0, 0), (1, 0), (-3, 2), (0, -6)])
def test_the_flow_is_the_shift_between_two_pictures(right, down):
    picture = texture(96, 128)
    flow = optical_flow(picture, picture.roll((down, right), (2, 3)))[0, :, 8:-8, 8:-8]
    assert flow.flatten(1).median(1).values.tolist() == pytest.approx([right, down], abs=0.2)


def test_motion_is_found_where_it_is_and_with_its_direction():
    motion = describe_motion(moving_square(3, -3), (6, 8))
    assert divmod(int(motion.maps[0, 0].argmax()), 8) in [(y, x) for y in (2, 3) for x in (3, 4)]
    assert motion.direction[0, :2].tolist() == pytest.approx([0.7, -0.7], abs=0.15)


def test_a_moving_camera_is_not_taken_for_action():
    picture = texture(96, 128)
    panned = torch.stack([picture.roll(3 * time, 3) for time in range(3)], 2).expand(
        -1, 3, -1, -1, -1
    )
    assert describe_motion(panned, (6, 8)).maps[0, 0, 1:-1, 1:-1].mean() < 0.3


@pytest.mark.slow
@pytest.mark.parametrize('name', ['test_vit', 'test_resnet'])
def test_only_direction_and_histogram_tell_a_clip_from_its_reverse(name):
    encoder = dict(type='TimmEncoder', name=name, size=(128, 96), pretrained=None)
    backbone, clip = SnippetBackbone(encoder, bf16=False), moving_square(2, 0, frames=12)
    forward, backward = (video_statistics(backbone(c)) for c in (clip, clip.flip(2)))
    for key in forward:
        is_same = torch.allclose(forward[key], backward[key], atol=1e-3, rtol=1e-2)
        assert is_same != key.startswith(('direction.', 'motion.histogram')), key


@pytest.mark.slow
def test_a_still_black_clip_without_people_has_finite_statistics():
    encoder = dict(type='TimmEncoder', name='test_vit', size=(64, 48), pretrained=None)
    statistics = video_statistics(SnippetBackbone(encoder)(torch.zeros(1, 3, 3, 48, 64)))
    statistics |= pose_statistics(torch.zeros(1, 2, 3, 17, 3))
    assert all(values.isfinite().all() for values in statistics.values())


@pytest.mark.parametrize('joints', [17, 25, 133])
def test_pose_statistics_ignore_position_size_and_absent_joints(joints):
    poses = torch.rand(2, 2, 12, joints, 3) * torch.tensor([80, 160, 1])
    poses[:, :, :, 3, 2] = 0
    moved = poses * torch.tensor([2, 2, 1]) + torch.tensor([40, -10, 0])
    moved[:, :, :, 3, :2] = 0
    torch.testing.assert_close(pose_statistics(moved), pose_statistics(poses), atol=2e-3, rtol=0)


@given(st.integers(1, 300), st.floats(1, 240), st.data())
def test_snippets_are_evenly_spaced_and_inside_the_video(total, fps, data):
    key = data.draw(st.integers(0, total - 1))
    before, centre, after = snippet_frames(np.array(key), total, fps)
    assert 0 <= before <= centre <= after < total
    assert centre - before == after - centre >= (total > 2)
    assert abs(centre - key) <= after - centre


@pytest.mark.parametrize('name', ['hf-hub:someone/model', 'no_such_model', 'local-dir:/etc'])
def test_an_encoder_is_never_fetched_by_a_name_in_a_config(name):
    with pytest.raises(InputError, match='timm has no model'):
        TimmEncoder(name)


@pytest.mark.slow
def test_weights_come_from_a_local_file_and_keep_their_values_in_either_precision(tmp_path):
    source = TimmEncoder('test_resnet', pretrained=None).network
    torch.save(source.state_dict(), tmp_path / 'weights.pth')
    encoder = dict(type='TimmEncoder', name='test_resnet', pretrained=str(tmp_path / 'weights.pth'))
    backbone = MODELS.build(dict(type='SnippetBackbone', encoder=encoder))
    backbone.init_weights()
    torch.testing.assert_close(backbone.encoder.network.state_dict(), source.state_dict())


@pytest.mark.slow
def test_an_image_model_may_have_its_channels_last():
    encoder = dict(type='TimmEncoder', name='swin_tiny_patch4_window7_224', pretrained=None)
    features = SnippetBackbone(encoder, bf16=False)(torch.zeros(1, 3, 3, 168, 224))
    assert features.summary.shape == (1, 1, 768)
    assert features.feature_maps.shape == (1, 1, 768, 7, 7)
