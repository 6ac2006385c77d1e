"""The error for an unreadable video, and the limits on a video's size."""

from collections.abc import Iterator
from contextlib import contextmanager

import av

from ..core.errors import InputError

MAX_PIXELS = 8192 * 4320
MAX_FRAMES = 1_000_000
# For files that must be decoded whole to be counted: a little over an hour of 1080p at 30 fps.
MAX_SCANNED_PIXELS = 250_000_000_000


class VideoError(InputError):
    """A video is missing, unreadable or too large. The message names it."""


@contextmanager
def as_video_error(name: str) -> Iterator[None]:
    """Raise FFmpeg and file system errors as a `VideoError` that names the video."""
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f'{name}: cannot read the video: {error.strerror or error}.') from error


def check_limits(name: str, *, width: int = 0, height: int = 0, frames: int = 0) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(
            f'{name}: frames of {width}x{height} exceed the limit of {MAX_PIXELS:,} pixels.'
        )
    if frames > MAX_FRAMES:
        raise VideoError(f'{name}: the video exceeds the limit of {MAX_FRAMES:,} frames.')
