"""Registered pipeline steps."""

from .color_jitter import FastColorJitter
from .segment_sampling import SegmentSampleFrames
from .shot_sampling import ShotEntropySampleFrames
from .video_loading import VideoDecode, VideoInit

__all__ = [
    'FastColorJitter',
    'SegmentSampleFrames',
    'ShotEntropySampleFrames',
    'VideoDecode',
    'VideoInit',
]
