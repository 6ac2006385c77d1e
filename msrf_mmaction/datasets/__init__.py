"""Datasets and their lists."""

from . import splits_option, stock_tools  # noqa: F401  (they hook into mmengine)
from .supervision import attach_to_loops
from .video_list import VideoListDataset

attach_to_loops()

__all__ = ['VideoListDataset']
