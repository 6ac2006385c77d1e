from msrf_mmaction.video import VideoReader, reader
from msrf_mmaction.video.index import cache as index_cache
from tests.video.clips import Clip


def test_a_rewritten_file_is_indexed_again(tmp_path):
    for frames in (5, 9):
        assert len(VideoReader(Clip(frames=frames).write(tmp_path / 'a.mp4'))) == frames


def test_the_cache_is_bounded_but_keeps_an_index_of_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr(index_cache, '_OVERHEAD_BYTES', 1 << 30)
    for name in ('a.mp4', 'b.mp4'):
        VideoReader(Clip(frames=5).write(tmp_path / name))
    assert len(index_cache.recent_indexes) == 1
    monkeypatch.delattr(reader, 'build_index')
    assert len(VideoReader(tmp_path / 'b.mp4')) == 5
