"""Reading and writing video files with PyAV."""

from .errors import VideoError
from .reader import VideoReader, check_video
from .repack import repack_video
from .timing import Timing

__all__ = ['Timing', 'VideoError', 'VideoReader', 'check_video', 'repack_video']
