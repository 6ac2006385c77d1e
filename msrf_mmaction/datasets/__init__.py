"""Datasets and their lists."""

from .supervision import attach_to_loops
from .video_list import VideoListDataset

attach_to_loops()

__all__ = ['VideoListDataset']
