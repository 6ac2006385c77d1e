"""Video files, on PyAV."""

from .errors import VideoError
from .reader import VideoReader, check_video
from .repack import repack_video

__all__ = ['VideoError', 'VideoReader', 'check_video', 'repack_video']
