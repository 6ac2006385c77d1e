"""Registered pipeline steps."""

from .segment_sampling import SegmentSampleFrames
from .video_loading import VideoDecode, VideoInit

__all__ = ['SegmentSampleFrames', 'VideoDecode', 'VideoInit']
