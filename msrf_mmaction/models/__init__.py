"""Registered backbones, and the checking of their checkpoints."""

from .msrf_resnet import MSRFP3DResNet

__all__ = ['MSRFP3DResNet']
