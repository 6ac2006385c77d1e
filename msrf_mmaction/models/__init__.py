"""Registered backbones and head, and the checking of their checkpoints."""

from . import checkpoint_guard, checkpoint_sources, weight_decay  # noqa: F401  (they hook in)
from .dilated3d import Dilated3D
from .msrf_resnet import MSRFP3DResNet
from .two_stream import TwoStreamDilated3D
from .two_stream_head import TwoStreamHead
from .two_stream_metric import TwoStreamAccMetric

__all__ = [
    'Dilated3D',
    'MSRFP3DResNet',
    'TwoStreamAccMetric',
    'TwoStreamDilated3D',
    'TwoStreamHead',
]
