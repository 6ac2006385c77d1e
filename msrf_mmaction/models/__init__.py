"""Registered backbones, and the checking of their checkpoints."""

from . import checkpoint_guard, checkpoint_sources, weight_decay  # noqa: F401  (they hook in)
from .msrf_resnet import MSRFP3DResNet

__all__ = ['MSRFP3DResNet']
