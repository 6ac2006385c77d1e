from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.index import build_index
from msrf_mmaction.video.index_cache import IndexCache
from msrf_mmaction.video.track import VideoSource
from tests.video.clips import Clip


def test_a_rewritten_file_is_indexed_again(tmp_path):
    for frames in (5, 9):
        assert len(VideoReader(Clip(frames=frames).write(tmp_path / 'a.mp4'))) == frames


def test_the_least_recently_used_go_first(tmp_path):
    index, _ = build_index(VideoSource(str(Clip(frames=5).write(tmp_path / 'a.mp4'))))
    cache = IndexCache(budget=10_000)
    for number in range(100):
        cache.put((number,), index)
        cache.get((0,))
    kept = [number for number in range(100) if cache.get((number,))]
    assert kept == [0, 95, 96, 97, 98, 99]
