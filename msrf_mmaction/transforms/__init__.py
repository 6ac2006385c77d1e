"""Registered pipeline steps."""

from .color_jitter import FastColorJitter
from .segment_sampling import SegmentSampleFrames
from .shot_sampling import ShotEntropySampleFrames
from .skeleton_loading import LoadSkeleton
from .skeleton_rendering import RenderSkeleton
from .snippets import PackPoses, SnippetSampleFrames
from .video_loading import VideoDecode, VideoInit

__all__ = [
    'FastColorJitter',
    'LoadSkeleton',
    'PackPoses',
    'RenderSkeleton',
    'SegmentSampleFrames',
    'ShotEntropySampleFrames',
    'SnippetSampleFrames',
    'VideoDecode',
    'VideoInit',
]
