"""Datasets and their lists."""

from . import splits_option  # noqa: F401  (it hooks into the runner)
from .supervision import attach_to_loops
from .video_list import VideoListDataset

attach_to_loops()

__all__ = ['VideoListDataset']
