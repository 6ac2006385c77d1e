"""Frame i is the i-th frame of sequential decoding, bit for bit."""

import json
import os
import pickle
import time

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msrf_mmaction.video import VideoError, VideoReader, check_video, index
from msrf_mmaction.video.track import Track
from tests.video.clips import (
    FRAMES,
    GOP,
    Clip,
    Edited,
    Joined,
    distance,
    drop_frames,
    mpeg4,
    pack_b_frames,
    picture,
    same,
    sequential,
    x264,
    x265,
)

VP9 = {'cpu-used': '8', 'deadline': 'realtime'}
INTERLACED = {'flags': '+ildct+ilme', 'bf': '2'}
CLIPS = {
    'b_frames.mp4': Clip(),
    'no_b_frames.mp4': Clip(options=x264('bframes=0')),
    'open_gop.mp4': Clip(options=x264('open-gop=1')),
    'intra_refresh.mp4': Clip(options=x264('intra-refresh=1:bframes=0:ref=1')),
    'interlaced.mp4': Clip(options=x264('interlaced=1')),
    'fragmented.mp4': Clip(muxer={'movflags': 'frag_keyframe+empty_moov'}),
    'trimmed.mp4': Clip(start=-7),
    'trimmed_past_a_keyframe.mp4': Clip(start=-17),
    'late_start.mp4': Clip(start=125),
    'variable_rate.mp4': Clip(gaps=(1, 1, 7, 2)),
    'sound_first.mp4': Clip(sound=True),
    'odd_444.mp4': Clip(pix_fmt='yuv444p', size=(97, 63)),
    'grey.mp4': Clip(pix_fmt='gray'),
    'one_frame.mp4': Clip(frames=1),
    'times_in_decoding_order.mp4': Edited(Clip(), list, 'mp4'),
    'all_flagged_as_keys.mp4': Edited(
        Clip(options=x264('bframes=0')), lambda ps: [(data, True) for data, _ in ps], 'mp4'
    ),
    'starts_mid_group.mkv': Edited(Clip(options=x264('bframes=0')), lambda ps: ps[5:], 'mp4'),
    'starts_on_open_group.avi': Edited(mpeg4(2), lambda ps: ps[GOP - 2 :]),
    **{f'h264.{suffix}': Clip() for suffix in ('mov', 'mkv', 'flv', 'ts', 'avi', 'nut', 'h264')},
    'open_gop.ts': Clip(options=x264('open-gop=1'), sound=True),
    'clock_restarts.ts': Joined((Clip(frames=30), Clip(frames=30))),
    'clock_jumps_back.ts': Joined((Clip(frames=40, start=500), Clip(frames=40, start=5))),
    'size_changes.ts': Joined((Clip(frames=30), Clip(frames=30, size=(128, 96), start=40))),
    'size_changes.h264': Joined((Clip(frames=30), Clip(frames=30, size=(64, 48)))),
    'tuned_in_late.ts': Joined((Clip(),), lost=188 * 12),
    'hevc_10bit.mp4': Clip('libx265', x265(), 'yuv420p10le'),
    'hevc_layers.mp4': Clip('libx265', x265('temporal-layers=3')),
    'hevc.ts': Clip('libx265', x265()),
    'av1.mp4': Clip('libsvtav1', {'preset': '12', 'svtav1-params': 'lp=1'}),
    'vp8.webm': Clip('libvpx', {}),
    'vp9_odd.webm': Clip('libvpx-vp9', VP9, size=(97, 63)),
    'xvid.avi': mpeg4(0),
    'xvid_b_frames.avi': mpeg4(2),
    'xvid_b_frames.mp4': mpeg4(2),
    **{f'packed_{n}.avi': Edited(mpeg4(n), pack_b_frames) for n in (1, 2, 3)},
    'packed_unmarked.avi': Edited(mpeg4(1), lambda ps: pack_b_frames(ps, b'XviD0050')),
    'packed_tiny.avi': Edited(mpeg4(2, (96, 64)), pack_b_frames),
    'dropped_frames.avi': Edited(mpeg4(0), drop_frames(1, 13, 14, 40)),
    'dropped_last_frame.avi': Edited(mpeg4(0), drop_frames(FRAMES)),
    'mpeg1.mpg': Clip('mpeg1video', {'bf': '2'}),
    'mpeg2_interlaced.vob': Clip('mpeg2video', INTERLACED),
    'mpeg2.ts': Clip('mpeg2video', {'bf': '2'}),
    'mpeg2.m2v': Clip('mpeg2video', {'bf': '2'}),
    'sorenson.flv': Clip('flv', {}),
    'h263.3gp': Clip('h263', {}, size=(128, 96)),
    'wmv2.wmv': Clip('wmv2', {}),
    'divx3.avi': Clip('msmpeg4', {}),
    'real.rm': Clip('rv20', {}),
    'mjpeg.avi': Clip('mjpeg', {}, 'yuvj422p'),
    'raw.mjpeg': Clip('mjpeg', {}, 'yuvj420p'),
    'prores.mov': Clip('prores', {}, 'yuv422p10le'),
    'animation.mov': Clip('qtrle', {}, 'rgb24'),
    'ffv1.mkv': Clip('ffv1', {}),
    'uncompressed.avi': Clip('rawvideo', {}, 'bgr24'),
    'uncompressed.y4m': Clip('rawvideo', {}),
    'animated.gif': Clip('gif', {}, 'rgb8'),
    'animated.apng': Clip('apng', {}, 'rgb24', frames=30),
}
UNEVEN = {'variable_rate.mp4', 'size_changes.ts', 'packed_unmarked.avi', 'dropped_frames.avi'}


@pytest.mark.parametrize('name', CLIPS)
@pytest.mark.slow
def test_any_selection_matches_sequential_decoding(name, tmp_path):
    path = CLIPS[name].write(tmp_path / name)
    expected = sequential(path)
    assert check_video(path) == len(expected)
    reader = VideoReader(path)
    assert same(list(reader.frames()), expected)
    if name not in UNEVEN:
        assert reader.timing.is_constant
        assert reader.duration == pytest.approx(len(expected) / 25)
    for number, frame in enumerate(expected):
        assert same(reader.read([number]), [frame]), number

    @settings(max_examples=10)
    @given(st.lists(st.integers(0, len(expected) - 1), max_size=8))
    def check(indices):
        for each in (reader, VideoReader(path.name, path.read_bytes())):
            assert same(each.read(indices), [expected[i] for i in indices])

    check()


@pytest.mark.parametrize(
    'name',
    [
        *('b_frames.mp4', 'open_gop.mp4', 'trimmed.mp4', 'h264.mkv', 'h264.ts', 'h264.flv'),
        *('hevc_10bit.mp4', 'hevc.ts', 'av1.mp4', 'vp9_odd.webm'),
        *('xvid.avi', 'packed_2.avi', 'dropped_frames.avi', 'mjpeg.avi', 'prores.mov'),
    ],
)
def test_common_formats_are_not_decoded_whole(name, tmp_path, monkeypatch):
    path = CLIPS[name].write(tmp_path / name)
    monkeypatch.setattr(index, '_SHORT_VIDEO_FRAMES', FRAMES - 1)
    fed = []
    decode = Track.decode
    monkeypatch.setattr(Track, 'decode', lambda *args: fed.append(1) or decode(*args))
    for _ in ('first sight', 'known index'):
        fed.clear()
        VideoReader(path).read([55])
        assert 0 < len(fed) <= GOP + 6


@pytest.mark.parametrize('degrees', [0, 90, 180, 270])
@pytest.mark.parametrize('mirrored', [False, True])
def test_frames_are_upright(degrees, mirrored, tmp_path):
    path = Clip(frames=5, display=(degrees, mirrored, False)).write(tmp_path / 'turned.mp4')
    expected = np.rot90(sequential(path)[3], degrees // 90)[:, :: -1 if mirrored else 1]
    reader = VideoReader(path)
    assert same(reader.read([3]), [expected])
    assert reader.size == expected.shape[1::-1]


@pytest.mark.parametrize(('matrix', 'tag'), [('ITU601', 'smpte170m'), ('ITU709', 'bt709')])
@pytest.mark.parametrize(('levels', 'range_tag'), [('MPEG', 'tv'), ('JPEG', 'pc')])
def test_colours_follow_the_tags(matrix, tag, levels, range_tag, tmp_path):
    colour = np.full((64, 96, 3), (230, 30, 60), np.uint8)
    path = tmp_path / 'flat.mp4'
    with av.open(str(path), 'w') as file:
        options = {'colorspace': tag, 'color_range': range_tag, 'qp': '1'}
        stream = file.add_stream('libx264', 25, options=options, width=96, height=64)
        frame = av.VideoFrame.from_ndarray(colour, 'rgb24')
        frame = frame.reformat(format='yuv420p', dst_colorspace=matrix, dst_color_range=levels)
        file.mux(stream.encode(frame) + stream.encode())
    assert distance(VideoReader(path).read([0])[0], colour) < 2


def test_frames_can_be_changed_in_place(tmp_path):
    path = CLIPS['animation.mov'].write(tmp_path / 'rgb.mov')
    first, again, second = VideoReader(path).read([4, 4, 5])
    first[:] = 0
    assert same([again, second], [picture(4), picture(5)])


def test_small_frames_in_sequence(tmp_path):
    path = Clip().write(tmp_path / 'a.mp4')
    assert same(list(VideoReader(path).frames((24, 16))), sequential(path, (24, 16)))


@pytest.mark.parametrize('name', ['open_gop.mp4', 'packed_2.avi', 'av1.mp4'])
def test_threads_and_pickling_change_nothing(name, tmp_path):
    path = CLIPS[name].write(tmp_path / name)
    reader = VideoReader(path, threads=2)
    copy = pickle.loads(pickle.dumps(reader))
    expected = sequential(path)[3::31]
    assert same(reader.read([3, 34, 65]), expected)
    assert same(copy.read([3, 34, 65]), expected)


@pytest.mark.skipif(not os.path.isdir('/proc/self/task'), reason='lists threads as Linux does')
def test_a_reader_keeps_no_thread_for_a_forked_worker_to_wait_on(tmp_path):
    path = Clip().write(tmp_path / 'a.mp4')
    before = set(os.listdir('/proc/self/task'))
    reader = VideoReader(path, threads=2)
    deadline = time.monotonic() + 10  # the kernel lists a joined thread for a moment longer
    while not set(os.listdir('/proc/self/task')) <= before:
        assert time.monotonic() < deadline
    assert len(reader) == FRAMES


@pytest.mark.slow
def test_real_clips(real_data):
    folders = 'ucf101', 'hmdb51', 'kinetics400', 'shots'
    paths = [p for f in folders for p in (real_data / f).rglob('*') if p.suffix in ('.avi', '.mp4')]
    assert paths
    ucf101 = sorted(p for p in paths if p.is_relative_to(real_data / 'ucf101'))
    paths = set(paths) - set(ucf101) | set(ucf101[::5])  # one encoder made all of UCF101
    rng = np.random.default_rng(0)
    for path in sorted(paths):
        expected = sequential(path)
        reader = VideoReader(path, remember=False)
        assert len(reader) == len(expected), path
        for indices in (rng.integers(len(reader), size=6), rng.integers(len(reader), size=2)):
            assert same(reader.read(indices), [expected[i] for i in indices]), path


@pytest.mark.slow
def test_awkward_samples(real_data):
    folder = real_data / 'awkward-videos'
    for name, facts in json.loads((folder / 'manifest.json').read_text()).items():
        if facts == 'unreadable':
            with pytest.raises(VideoError, match=name):
                VideoReader(folder / name)
            continue
        reader = VideoReader(folder / name)
        assert (len(reader), *reader.size) == (facts['frames'], facts['width'], facts['height'])
        turns = int(name[7:-4]) // 90 if name.startswith('rotate_') else 0
        expected = [np.rot90(frame, turns) for frame in sequential(folder / name)]
        assert same([reader.read([i])[0] for i in range(len(reader))], expected[: len(reader)])
