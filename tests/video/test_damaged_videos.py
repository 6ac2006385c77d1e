"""Damage in the middle of a file gives the frames of sequential decoding too."""

import pytest

from msrf_mmaction.video import VideoError, VideoReader, check_video
from tests.video.clips import (
    AV1,
    FRAMES,
    GOP,
    Clip,
    mpeg4,
    overwrite,
    packet_in,
    same,
    sequential,
    x264,
    x265,
)


def assert_exact_at_first_sight(path, expected):
    for number in range(0, len(expected), 4):
        frames = VideoReader(path, remember=False).read([number])
        assert same(frames, [expected[number]]), number


@pytest.mark.parametrize('junk', [b'\0', b'\x55'])
@pytest.mark.parametrize(
    ('name', 'clip'),
    [
        ('h264.mp4', Clip()),
        ('h264.mkv', Clip(options=x264('bframes=0'))),
        ('hevc.mp4', Clip('libx265', x265())),
        ('xvid.avi', mpeg4(0)),
        ('mjpeg.avi', Clip('mjpeg', {}, 'yuvj422p')),
        ('prores.mov', Clip('prores', {}, 'yuv422p10le')),
    ],
)
@pytest.mark.slow
def test_a_destroyed_packet_is_not_counted(name, clip, junk, tmp_path):
    path = clip.write(tmp_path / name)
    data = bytes(packet_in(path, GOP + 3))
    overwrite(path, path.read_bytes().index(data), junk * len(data))
    expected = sequential(path)
    assert len(VideoReader(path)) == len(expected) < FRAMES
    assert_exact_at_first_sight(path, expected)


@pytest.mark.parametrize(('name', 'clip'), [('a.ts', Clip()), ('a.avi', mpeg4(2))])
@pytest.mark.slow
def test_packets_that_the_demuxer_passes_over(name, clip, tmp_path):
    path = clip.write(tmp_path / name)
    overwrite(path, packet_in(path, 2 * GOP).pos - 8, bytes(512))
    expected = sequential(path)
    assert len(VideoReader(path)) == len(expected) < FRAMES
    assert_exact_at_first_sight(path, expected)


@pytest.mark.parametrize(('name', 'clip'), [('a.mp4', Clip()), ('a.avi', mpeg4(0))])
def test_a_keyframe_is_concealed_from_the_frames_before_it(name, clip, tmp_path):
    path = clip.write(tmp_path / name)
    whole = sequential(path)
    packet = packet_in(path, 2 * GOP)
    overwrite(path, packet.pos + packet.size // 2, bytes(packet.size // 3))
    expected = sequential(path)
    assert not same(expected, whole)
    assert_exact_at_first_sight(path, expected)


def test_a_loss_that_only_decoding_shows_lowers_the_count(tmp_path):
    path = AV1.write(tmp_path / 'a.mp4')
    packet = packet_in(path, GOP + 1)
    overwrite(path, packet.pos + packet.size - 6, bytes(6))
    expected = sequential(path)
    assert len(expected) < FRAMES
    assert_exact_at_first_sight(path, expected)
    with pytest.raises(VideoError, match=rf'a\.mp4.*{len(expected)} of its {FRAMES} frames'):
        check_video(path)
