from dataclasses import replace
from functools import partial

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.video import VideoError, VideoReader, repack_video
from msrf_mmaction.video.repack import repacked_size
from tests.video import clips
from tests.video.clips import Edited, distance, mpeg4, pack_b_frames, x264

# Fast enough that a lossy copy of a frame is far nearer to it than to its neighbours.
Clip = partial(clips.Clip, speed=3)
CLIPS = {
    'turned.mp4': Clip(display=(90, True, False), gaps=(1, 5), start=-3),
    'bt709_full_range.mp4': Clip(options=x264(colorspace='bt709', color_range='pc')),
    'odd.mp4': Clip(pix_fmt='yuv444p', size=(97, 63)),
    'packed.avi': Edited(replace(mpeg4(2), speed=3), pack_b_frames),
    'interlaced.mpg': Clip('mpeg2video', {'flags': '+ildct+ilme'}),
    'palette.gif': Clip('gif', {}, 'rgb8'),
}


@pytest.mark.parametrize('name', CLIPS)
def test_the_copy_has_the_same_frames_in_order(name, tmp_path):
    source, target = CLIPS[name].write(tmp_path / name), tmp_path / 'copies' / name
    repack_video(source, target, short_side=48, gop=5)
    original, copy = VideoReader(source), VideoReader(target)
    assert min(copy.size) == 48
    assert copy.fps == pytest.approx(original.fps, rel=1e-3)
    expected = np.array(list(original.frames(copy.size)), float)
    frames = copy.read(range(len(copy)))
    errors = np.array([np.abs(expected - frame).mean((1, 2, 3)) for frame in frames])
    assert errors.argmin(1).tolist() == list(range(len(original)))
    assert distance(frames, expected) < (7 if name.endswith('.gif') else 5)  # its dither is lost
    with av.open(str(target)) as file:
        keys = [n for n, frame in enumerate(file.decode(video=0)) if frame.key_frame]
    assert keys == list(range(0, len(copy), 5))


@given(st.integers(2, 5000), st.integers(2, 5000), st.integers(2, 1000))
def test_sizes_are_even_and_never_grow(width, height, short_side):
    scale = min(1, short_side / min(width, height))
    for old, new in zip((width, height), repacked_size(width, height, short_side), strict=True):
        assert new % 2 == 0
        assert new <= old
        assert abs(new - old * scale) <= 1.001


def test_the_original_is_never_overwritten(tmp_path):
    source = Clip(frames=3).write(tmp_path / 'a.mp4')
    content = source.read_bytes()
    (tmp_path / 'link').symlink_to(tmp_path)
    with pytest.raises(InputError, match='overwrite'):
        repack_video(source, tmp_path / 'link' / 'a.mp4')
    assert source.read_bytes() == content


def test_a_failure_leaves_nothing_behind(tmp_path, monkeypatch):
    source = Clip().write(tmp_path / 'a.ts')
    monkeypatch.setattr('msrf_mmaction.video.errors.MAX_FRAMES', 50)
    with pytest.raises(VideoError, match=r'a\.ts'):
        repack_video(source, tmp_path / 'b.mp4')
    assert list(tmp_path.iterdir()) == [source]
