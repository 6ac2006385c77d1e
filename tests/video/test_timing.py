"""Times are the video's own, when it is read and in its copies."""

from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.video import Timing, VideoError, VideoReader, repack_video
from msrf_mmaction.video.writer import write_copy
from tests.video.clips import (
    AV1,
    GOP,
    Clip,
    Edited,
    Joined,
    drop_frames,
    mpeg4,
    overwrite,
    packet_in,
    same,
    x264,
    x265,
)

STEPS = (1,) * 10 + (8,) * 5 + (1,) * 15
EDGES = np.cumsum((0, *STEPS)) / 25


def uneven(*args, **options):
    return Clip(*args, frames=len(STEPS), gaps=STEPS, **options)


UNEVEN = {
    **{f'h264.{suffix}': uneven(start=50) for suffix in ('mp4', 'mkv', 'ts', 'flv')},
    'mjpeg.avi': uneven('mjpeg', {}, 'yuvj420p'),
    'vp8.webm': uneven('libvpx', {}),
    'wmv2.wmv': uneven('wmv2', {}),
    'animated.gif': uneven('gif', {}, 'rgb8'),
}


def edges_of(path):
    video = VideoReader(path)
    return video.timing.time_of(range(len(video) + 1))


@pytest.mark.parametrize('name', UNEVEN)
def test_a_variable_rate_is_read_and_repacked(name, tmp_path):
    path = UNEVEN[name].write(tmp_path / name)
    repack_video(path, tmp_path / 'copy.mp4')
    for each in (path, tmp_path / 'copy.mp4'):
        np.testing.assert_allclose(edges_of(each), EDGES, atol=1e-6)
    with av.open(tmp_path / 'copy.mp4') as copy:
        assert copy.duration / av.time_base == pytest.approx(EDGES[-1])


def test_access_by_time(tmp_path):
    video = VideoReader(uneven().write(tmp_path / 'a.mp4'))
    assert (video.duration, video.fps) == pytest.approx((2.6, 30 / 2.6))
    assert same(video.read_at([0.71, 0, 0.72, 2.6]), video.read([10, 0, 11, 29]))
    assert video.timing.frames_between(0.5, 1.04) == range(10, 12)
    assert video.timing.gaps() == []
    for seconds in (-0.1, 2.7, np.nan):
        with pytest.raises(VideoError, match=r'a\.mp4: there is no frame at .* lasts 2\.600 s'):
            video.read_at(seconds)


@pytest.mark.parametrize('rate', [15, Fraction(30000, 1001)])
@pytest.mark.parametrize('name', ['a.h264', 'a.hevc', 'a.ts', 'a.mkv', 'a.mp4'])
def test_a_constant_rate_is_exact(name, rate, tmp_path):
    codec = ('libx265', x265()) if name == 'a.hevc' else ()
    video = VideoReader(Clip(*codec, frames=20, rate=rate).write(tmp_path / name))
    assert video.timing.is_constant
    assert video.fps == pytest.approx(rate, rel=1e-6)


def test_a_recording_that_claims_1000_fps(tmp_path):
    clip = Clip('libvpx', {}, frames=30, rate=1000, gaps=(30, 40, 35), muxer={'live': '1'})
    video = VideoReader(clip.write(tmp_path / 'a.webm'))
    assert (video.duration, video.fps) == pytest.approx((1.05, 30 / 1.05))


def test_time_goes_on_when_the_clock_is_reset(tmp_path):
    path = Joined((uneven(start=500), uneven())).write(tmp_path / 'a.ts')
    np.testing.assert_allclose(edges_of(path), [*EDGES, *EDGES[1:] + EDGES[-1]], atol=1e-6)


def test_dropped_frames_take_time_except_after_the_first_keyframe(tmp_path):
    assert edges_of(Edited(mpeg4(0), drop_frames(1)).write(tmp_path / 'a.avi'))[-1] == 70 / 25
    edges = edges_of(Edited(mpeg4(0), drop_frames(5, 6)).write(tmp_path / 'b.avi'))
    assert edges[[4, 5, -1]] * 25 == pytest.approx([4, 7, 72])


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv', 'a.ts', 'a.avi'])
def test_frames_after_damage_keep_their_times(name, tmp_path):
    path = Clip(options=x264('bframes=0')).write(tmp_path / name)
    packets = [packet_in(path, number) for number in range(GOP + 2, 2 * GOP + 1)]
    content = path.read_bytes()
    for packet, following in pairwise(packets):
        if name == 'a.ts':
            overwrite(path, packet.pos, bytes(following.pos - packet.pos))
        else:
            overwrite(path, content.index(bytes(packet), packet.pos), bytes(packet.size))
    video = VideoReader(path)
    assert (len(video), video.duration) == pytest.approx((60, 2.8))
    np.testing.assert_allclose(video.timing.gaps(), [(14 / 25, 24 / 25)])


def test_a_copy_keeps_its_times_when_only_decoding_finds_the_damage(tmp_path):
    packet = packet_in(path := AV1.write(tmp_path / 'a.mp4'), GOP + 1)
    overwrite(path, packet.pos + packet.size - 6, bytes(6))
    repack_video(path, tmp_path / 'copy.mp4')
    scanned, copy = VideoReader(path), VideoReader(tmp_path / 'copy.mp4')
    scanned.rescan()
    assert len(copy) < 70
    assert copy.duration == pytest.approx(2.8)
    np.testing.assert_allclose(copy.timing.edges, scanned.timing.edges)


@pytest.mark.parametrize('suffix', ['mp4', 'mov', 'mkv', 'webm', 'avi', 'gif'])
def test_copies_in_every_container_keep_the_times_and_the_pixel_aspect(suffix, tmp_path):
    if suffix == 'webm' and av.__version__.startswith('18.'):
        pytest.skip('PyAV 18 does not store a pixel aspect in WebM')
    video = VideoReader(uneven(pixel_aspect='4/3').write(tmp_path / 'a.mp4'))
    write_copy(path := tmp_path / f'copy.{suffix}', video.timed_frames(), video)
    np.testing.assert_allclose(edges_of(path), EDGES, atol=0.002)
    with av.open(path) as copy:
        assert float(copy.streams.video[0].sample_aspect_ratio) == pytest.approx(4 / 3, abs=0.02)


@pytest.mark.parametrize(('degrees', 'size', 'shape'), [(0, (96, 64), 2), (90, (64, 96), 0.5)])
def test_a_repacked_copy_plays_in_the_same_shape(degrees, size, shape, tmp_path):
    path = Clip(frames=3, pixel_aspect='4/3', display=(degrees,)).write(tmp_path / 'a.mp4')
    assert VideoReader(path).size == size
    repack_video(path, tmp_path / 'copy.mp4', short_side=32)
    with av.open(tmp_path / 'copy.mp4') as copy:
        assert float(copy.streams.video[0].display_aspect_ratio) == shape


@given(st.lists(st.integers(-2000, 2000) | st.just(np.nan), min_size=1, max_size=30))
def test_any_timestamps_give_increasing_times_that_find_their_frames(milliseconds):
    timing = Timing.of_timestamps(np.array(milliseconds, float) / 1000, 0, 25)
    numbers = np.arange(len(milliseconds))
    edges = timing.time_of(range(len(numbers) + 1))
    assert edges[0] == 0
    assert (np.diff(edges) > 0).all()
    assert (timing.frame_at(edges[:-1]) == numbers).all()
    assert (timing.frame_at(edges[1:] - 1e-5) == numbers).all()
    assert all(0 < start < end <= timing.duration for start, end in timing.gaps())
