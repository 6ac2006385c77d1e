"""Registered datasets."""

from .recordings import RecordingDataset
from .video_list import VideoListDataset

__all__ = ['RecordingDataset', 'VideoListDataset']
