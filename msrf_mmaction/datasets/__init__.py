"""Registered datasets."""

from .video_list import VideoListDataset

__all__ = ['VideoListDataset']
