"""The `source_version` of a skeleton entry, which shows whether its video has changed.

Skeleton files store this string, so its format cannot change.
"""

import hashlib
import os

from ..video.errors import as_video_error
from ..video.frame_folders import frame_paths
from ..video.track import VideoSource

_SAMPLED_BYTES = 1 << 16


def video_version(video: str) -> str:
    """Return 'size-mtime-hash'. Only the start is hashed, so that resuming stays fast."""
    source = VideoSource(frame_paths(video)[0] if os.path.isdir(video) else video)
    with as_video_error(video), source.open() as file:
        size, modified, _ = source.stamp()
        start = hashlib.sha256(file.read(_SAMPLED_BYTES)).hexdigest()[:16]
    return f'{size}-{modified}-{start}'


def has_content_of(video: str, version: str) -> bool:
    """Compare the size and the hash only, because copying a file changes its time."""
    now, then = video_version(video).split('-'), version.split('-')
    return (now[0], now[-1]) == (then[0], then[-1])
