"""Registered pipeline steps."""

from .color_jitter import FastColorJitter
from .segment_sampling import SegmentSampleFrames
from .video_loading import VideoDecode, VideoInit

__all__ = ['FastColorJitter', 'SegmentSampleFrames', 'VideoDecode', 'VideoInit']
