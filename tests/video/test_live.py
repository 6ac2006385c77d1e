import os
import threading
import time
from itertools import islice, product

import av
import cv2
import numpy as np
import pytest

from msrf_mmaction.core.addresses import without_secrets
from msrf_mmaction.video import VideoError, VideoReader, live
from msrf_mmaction.video.live import live_frames
from msrf_mmaction.video.live_inputs import LiveInput
from msrf_mmaction.video.sequential import file_frames
from tests.video.clips import FRAMES, Clip, picture, x264
from tests.video.servers import http_server, rtsp_server

pytestmark = pytest.mark.slow
NO_DELAY = x264('bframes=0')


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv('no_proxy', '127.0.0.1')


def connections(source, **options):
    return live_frames(LiveInput.named(str(source)), threading.Event(), **options)


def all_frames(source, **options):
    return [frame for part in connections(source, **options) for frame in part]


def pipe_of(path, chunks, pause=0):
    def write():
        with open(path, 'wb', buffering=0) as pipe:
            for chunk in chunks:
                pipe.write(chunk)
                time.sleep(pause)

    os.mkfifo(path)
    threading.Thread(target=write, daemon=True).start()
    return path


def pictures_of(path):
    with av.open(Clip(options=NO_DELAY).write(path / 'a.h264')) as file:
        return [bytes(packet) for packet in file.demux() if packet.size]


def assert_frames_of(path, frames, tolerance=1e-3):
    expected = list(VideoReader(path).timed_frames())
    np.testing.assert_allclose([f[:2] for f in frames], [f[1:] for f in expected], atol=tolerance)
    np.testing.assert_array_equal([f[2](None) for f in frames], [f[0] for f in expected])


@pytest.mark.parametrize(
    ('name', 'clip'),
    [
        ('turned.mp4', Clip(display=(90, False, False), sound=True)),
        ('edited.mp4', Clip(start=-5)),
        ('uneven.mkv', Clip(gaps=(1, 3, 2))),
        ('late.ts', Clip(start=500, rate=30)),
        ('raw.h264', Clip(rate=10)),
        ('reordered.avi', Clip()),
        ('xvid.avi', Clip('mpeg4', {'bf': '2'})),
    ],
)
def test_a_file_is_read_in_order_as_the_indexed_reader_reads_it(name, clip, tmp_path):
    path = clip.write(tmp_path / name)
    # AVI stores times in the order of decoding, which shifts some frames by one or two.
    assert_frames_of(path, list(file_frames(str(path))), 0.081 if 'avi' in name else 1e-3)


def test_a_folder_of_frames_is_read_in_order(tmp_path):
    for number in range(11):
        cv2.imwrite(str(tmp_path / f'{number}.png'), picture(number))
    assert_frames_of(tmp_path, list(file_frames(str(tmp_path))))


def test_times_go_on_across_a_reset_of_the_clock(tmp_path):
    (tmp_path / 'b.ts').write_bytes(Clip().write(tmp_path / 'a.ts').read_bytes() * 2)
    starts = [frame[0] for frame in file_frames(str(tmp_path / 'b.ts'))]
    assert starts == pytest.approx(np.arange(2 * FRAMES) / 25)


@pytest.mark.parametrize(
    ('name', 'way'),
    [*product(['a.ts', 'index at the end.mp4'], ['pipe', 'http']), ('a.ts', 'http of no length')],
)
def test_a_recording_loses_nothing_and_ends(name, way, tmp_path, monkeypatch):
    monkeypatch.setattr(live, '_MAX_PACKETS', 50)
    path = Clip(options=x264(crf='1', preset='ultrafast'), size=(192, 128)).write(tmp_path / name)
    assert path.stat().st_size > 100_000  # more than FFmpeg buffers
    with http_server(path.read_bytes(), with_length=way == 'http') as host:
        is_pipe = way == 'pipe'
        source = pipe_of(tmp_path / 'pipe', [path.read_bytes()]) if is_pipe else f'http://{host}/a'
        frames = []
        for part in connections(source):
            time.sleep(0.1)  # a slow model
            frames += part
    assert_frames_of(path, frames)


def test_a_live_source_drops_frames_for_a_slow_model(tmp_path, monkeypatch):
    monkeypatch.setattr(live, '_MAX_LAG', 0.3)
    parts = connections(pipe_of(tmp_path / 'pipe', pictures_of(tmp_path), pause=0.045))
    frames = next(parts)
    first = next(frames)
    while any(thread.name == 'msrf-live' for thread in threading.enumerate()):
        time.sleep(0.05)
    with pytest.warns(UserWarning, match='frames are dropped'):
        rest = list(frames)
    assert first[:2] == (0, 0.04)
    assert len(rest) < 10


def test_a_lost_stream_is_reconnected_and_its_times_go_on(tmp_path):
    with (
        rtsp_server(pictures_of(tmp_path)) as host,
        pytest.warns(UserWarning, match=f'^rtsp://{host} was lost'),
    ):
        first, second = map(list, islice(connections(f'rtsp://me:secret@{host}/a?key=secret'), 2))
    assert len(first) == len(second) >= FRAMES - 1
    assert second[0][0] > first[-1][1] == pytest.approx(len(first) / 25, abs=0.05)
    np.testing.assert_array_equal(second[9][2](None), VideoReader(tmp_path / 'a.h264').read([9])[0])


def test_an_http_stream_that_goes_on_is_followed(tmp_path):
    parts = [Clip(speed=n).write(tmp_path / f'{n}.ts').read_bytes() for n in (1, 2)]
    with http_server(*parts, 404) as host:
        assert len(all_frames(f'http://{host}')) == 2 * FRAMES


def test_a_download_that_breaks_off_is_an_error(tmp_path):
    body = Clip().write(tmp_path / 'a.ts').read_bytes()
    with (
        http_server(body, 404, with_length=True, missing=1000) as host,
        pytest.raises(VideoError, match='cannot read'),
    ):
        all_frames(f'http://{host}')


def test_errors_hold_no_secret_and_playlists_open_nothing():
    requests = []
    with http_server(404, requests=requests) as other:
        playlist = f'#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{other}/a.ts\n'
        for body, cause in ((401, '401'), (playlist.encode(), 'Playlists')):
            with http_server(body) as host, pytest.raises(VideoError, match=cause) as caught:
                all_frames(f'http://me:secret@{host}/secret.m3u8?token=secret')
            assert 'secret' not in str(caught.value)
            assert caught.value.__context__ is None
    assert not requests


@pytest.mark.parametrize(
    ('address', 'shown'),
    [
        ('rtsp://me:se@cret@camera:554/a', 'rtsp://camera:554'),
        ('rtsp://camera/user=me&password=secret', 'rtsp://camera'),
        ('https://[::1]:8080?token=secret', 'https://[::1]:8080'),
        ('rtsp://me:12/secret@camera/a', 'rtsp://...'),
        ('rtsp:/me:secret@camera', 'rtsp:/camera'),
        ('me:secret@camera/a', 'camera'),
        ('videos/a@b.mp4', 'videos/a@b.mp4'),
    ],
)
def test_only_the_host_of_an_address_is_shown(address, shown):
    assert without_secrets(address) == shown
