import os

from msrf_mmaction.skeleton.versions import has_content_of, video_version


def test_the_version_keeps_the_format_that_skeleton_files_store(tmp_path):
    stored = '3-1000000000-ba7816bf8f01cfea'  # size, mtime, and the start of SHA-256('abc')
    video = tmp_path / 'a.mp4'
    video.write_bytes(b'abc')
    os.utime(video, (1, 1))
    assert video_version(str(video)) == stored
    video.touch()
    assert has_content_of(str(video), stored)
    video.write_bytes(b'abd')
    assert not has_content_of(str(video), stored)
