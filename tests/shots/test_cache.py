import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from msrf_mmaction.shots import CutSettings, ShotCache, VideoFile
from msrf_mmaction.video.writer import write_video
from tests.shots.scenes import scenes


@pytest.fixture
def video(tmp_path):
    write_video(tmp_path / 'a.mp4', scenes(10, 14), 25)
    return VideoFile(str(tmp_path / 'a.mp4'))


def entries(cache):
    return {path: path.stat().st_ino for path in cache.folder.glob('*/*')}


def test_a_video_is_analysed_once_under_any_name(video, tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'xdg'))
    cache = ShotCache()
    cold, written = cache.shots(video), entries(cache)
    assert cache.folder.is_relative_to(tmp_path / 'xdg')
    (tmp_path / 'link.mp4').symlink_to(video.name)
    np.testing.assert_equal(tuple(cache.shots(VideoFile(str(tmp_path / 'link.mp4')))), tuple(cold))
    assert entries(cache) == written
    assert ShotCache(settings=CutSettings(threshold=1.9)).shots(video).cuts == []
    assert len(entries(cache)) == 2


def test_a_changed_video_is_redone_even_at_the_same_size_and_time(video, tmp_path):
    write_video(tmp_path / 'b.mp4', scenes(15, 9), 25)
    for name in (video.name, tmp_path / 'b.mp4'):
        os.truncate(name, 100_000)
        os.utime(name, (1, 1))
    cache = ShotCache(tmp_path / 'cache')
    assert cache.shots(video).cuts == [10]
    changed = os.stat(video.name).st_ctime_ns
    while os.stat(video.name).st_ctime_ns == changed:  # file times advance in ticks
        shutil.copy2(tmp_path / 'b.mp4', video.name)
    assert cache.shots(video).cuts == [15]
    assert len(entries(cache)) == 1


@pytest.mark.slow
def test_a_kill_while_writing_leaves_no_entry(video, tmp_path):
    cache = ShotCache(tmp_path / 'cache')

    def write_half_and_die(path, data):
        with path.open('wb') as file:
            file.write(data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    def work():
        Path.write_bytes = write_half_and_die
        cache.shots(video)

    worker = multiprocessing.get_context('fork').Process(target=work)
    worker.start()
    worker.join()
    assert worker.exitcode == -signal.SIGKILL
    assert [path.name[:8] for path in entries(cache)] == ['.partial']
    assert cache.shots(video).cuts == [10]


@pytest.mark.parametrize(
    'damage', [lambda b: b'', lambda b: b[:-2], lambda b: b[:40] + b'\7' + b[41:]]
)
def test_a_damaged_entry_is_redone(video, tmp_path, damage):
    cache = ShotCache(tmp_path / 'cache')
    cache.shots(video)
    (entry,) = entries(cache)
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert cache.shots(video).cuts == [10]
    assert entry.read_bytes() == whole
