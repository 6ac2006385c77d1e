"""Noticing that a video has changed since its skeletons were extracted."""

import hashlib

from ..video.errors import as_video_error
from ..video.track import VideoSource

_SAMPLED_BYTES = 1 << 16


def video_version(video: str) -> str:
    """Changes with the video, but not when it is moved. Hashing it all would slow resuming."""
    source = VideoSource(video)
    with as_video_error(video), source.open() as file:
        status = source.status()
        start = hashlib.sha256(file.read(_SAMPLED_BYTES)).hexdigest()[:16]
    return f'{status.st_size}-{status.st_mtime_ns}-{start}'


def has_content_of(video: str, version: str) -> bool:
    """Compare the size and the hash only, because copying a file changes its time."""
    now, then = video_version(video).split('-'), version.split('-')
    return (now[0], now[-1]) == (then[0], then[-1])
