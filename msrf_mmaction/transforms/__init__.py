"""Registered pipeline steps."""

from .segment_sampling import SegmentSampleFrames

__all__ = ['SegmentSampleFrames']
