import os
import re
import socket

import av
import numpy as np
import pytest

from msrf_mmaction.video import VideoError, VideoReader, check_video, errors, index
from tests.video.clips import FRAMES, GOP, Clip, mpeg4, same, sequential


def refused(path, reason=''):
    with pytest.raises(VideoError, match=f'{re.escape(path.name)}.*{reason}'):
        check_video(path)


def test_what_is_not_a_video_is_named(tmp_path):
    (tmp_path / 'empty.mp4').touch()
    (tmp_path / 'notes.txt').write_text('This video is private.\n' * 200)
    (tmp_path / 'folder.mp4').mkdir()
    (tmp_path / 'cut.mp4').write_bytes(Clip().write(tmp_path / 'cut.mp4').read_bytes()[:2000])
    os.mkfifo(tmp_path / 'pipe.mp4')
    for path in [*tmp_path.iterdir(), tmp_path / 'missing.mp4']:
        refused(path)


@pytest.mark.parametrize('name', ['http:a.mp4', 'concat:a|b.mp4', '%03d.png', 'é [1].mp4', '-'])
def test_a_name_is_only_a_name(name, tmp_path, monkeypatch):
    Clip(frames=3).write(tmp_path / 'a.mp4').rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert check_video(name) == 3


def test_playlists_reach_no_other_file_or_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Clip().write(tmp_path / 'other.ts')
    playlist = '#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n'
    with socket.create_server(('127.0.0.1', 0)) as server:
        url = f'http://127.0.0.1:{server.getsockname()[1]}/other.ts'
        for name, text in {
            'script.mp4': 'ffconcat version 1.0\nfile other.ts\n',
            'local.m3u8': playlist.format('other.ts'),
            'remote.m3u8': playlist.format(url),
        }.items():
            (tmp_path / name).write_text(text)
            refused(tmp_path / name)
        with pytest.raises(VideoError, match='No such file'):
            check_video(url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ('name', 'clip'),
    [('a.mp4', Clip(muxer={'movflags': 'faststart'})), ('a.mkv', Clip()), ('a.avi', mpeg4(0))],
)
def test_a_truncated_file_ends_at_its_last_whole_frame(name, clip, tmp_path):
    path = clip.write(tmp_path / name)
    expected = sequential(path)[: 3 * GOP]
    with av.open(str(path)) as file:
        packet = list(file.demux(video=0))[3 * GOP]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    reader = VideoReader(path)
    assert same(reader.read(range(len(reader))), expected)


def test_a_download_that_ends_in_zeros_ends_at_its_last_frame(tmp_path):
    path = Clip(muxer={'movflags': 'faststart'}).write(tmp_path / 'a.mp4')
    content = path.read_bytes()
    path.write_bytes(content[:-2000] + bytes(2000))
    expected = sequential(path)
    assert check_video(path) == len(expected) < FRAMES
    assert same(VideoReader(path).read([len(expected) - 1]), expected[-1:])


@pytest.mark.parametrize('suffix', ['mp4', 'mkv', 'ts', 'avi', 'flv'])
@pytest.mark.slow
def test_random_damage_gives_frames_or_a_named_error(suffix, tmp_path):
    clip = mpeg4(2, (96, 64)) if suffix == 'avi' else Clip(frames=30, sound=True)
    content = np.frombuffer(clip.write(tmp_path / f'a.{suffix}').read_bytes(), np.uint8)
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(60):
        damaged = content.copy()
        damaged[rng.integers(len(content), size=12)] = rng.integers(256, size=12)
        try:
            reader = VideoReader('damaged', damaged.tobytes())
            outcomes.append(len(reader.read([len(reader) // 2, len(reader) - 1])))
        except VideoError as error:
            outcomes.append(str(error).split(':')[0])
    assert {2} <= set(outcomes) <= {2, 'damaged'}


def test_huge_frames_are_refused(tmp_path):
    path = tmp_path / 'huge.y4m'
    path.write_bytes(b'YUV4MPEG2 W10000 H10000 F25:1 C420jpeg\nFRAME\n' + bytes(100))
    refused(path, '10000x10000')


@pytest.mark.parametrize('name', ['a.mp4', 'a.ts', 'a.h264'])
def test_too_many_frames_are_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr(errors, 'MAX_FRAMES', FRAMES - 1)
    refused(Clip().write(tmp_path / name), f'limit of {FRAMES - 1} frames')


def test_an_endless_count_by_decoding_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(index, 'MAX_SCANNED_PIXELS', 96 * 64 * FRAMES - 1)
    refused(Clip().write(tmp_path / 'a.h264'), 'decoded whole')


@pytest.mark.parametrize('number', [-1, 3])
def test_a_frame_outside_the_video_is_refused(number, tmp_path):
    reader = VideoReader(Clip(frames=3).write(tmp_path / 'a.mp4'))
    with pytest.raises(VideoError, match=rf'a\.mp4.*no frame {number}'):
        reader.read([0, number])
