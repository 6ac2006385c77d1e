"""Registered backbones and head, and the checking of their checkpoints."""

from . import (  # noqa: F401  (they hook in)
    checkpoint_guard,
    checkpoint_sources,
    speed_option,
    weight_decay,
)
from .clip_batches import ClipPreprocessor
from .dilated3d import Dilated3D
from .motion_head import MotionHead
from .msrf_resnet import MSRFP3DResNet
from .two_stream import TwoStreamDilated3D
from .two_stream_head import TwoStreamHead
from .two_stream_metric import TwoStreamAccMetric

__all__ = [
    'ClipPreprocessor',
    'Dilated3D',
    'MSRFP3DResNet',
    'MotionHead',
    'TwoStreamAccMetric',
    'TwoStreamDilated3D',
    'TwoStreamHead',
]
