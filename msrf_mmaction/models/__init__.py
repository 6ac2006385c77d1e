"""Registered backbones, heads and the input preprocessor."""

from .clip_batches import ClipPreprocessor
from .dilated3d import Dilated3D
from .motion_head import MotionHead
from .msrf_resnet import MSRFP3DResNet
from .multi_scale import MultiScale
from .two_stream import TwoStreamDilated3D
from .two_stream_head import TwoStreamHead

__all__ = [
    'ClipPreprocessor',
    'Dilated3D',
    'MSRFP3DResNet',
    'MotionHead',
    'MultiScale',
    'TwoStreamDilated3D',
    'TwoStreamHead',
]
