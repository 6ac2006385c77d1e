"""Example multi-scale layers, and the Triton kernel's error on them."""

from contextlib import AbstractContextManager

import torch

from msrf_mmaction.ops.checks.comparison import DTYPES, Layer, convolution_error
from msrf_mmaction.ops.definition import Geometry
from msrf_mmaction.ops.gpu import convolution


def _conv2(width: int, side: int, stride: int) -> Layer:
    geometry = Geometry((1, 3, 3), (1, stride, stride), (1, 2, 3))
    return Layer(width, width, (4, side, side), geometry)


RESNET_50 = {
    'layer1': _conv2(64, 56, 1),
    'layer2.0': _conv2(128, 56, 2),
    'layer2': _conv2(128, 28, 1),
    'layer3.0': _conv2(256, 28, 2),
    'layer3': _conv2(256, 14, 1),
    'layer4.0': _conv2(512, 14, 2),
    'layer4': _conv2(512, 7, 1),
}
"""At 4x224x224. The first block of a stage has its stride."""
AWKWARD = Layer(37, 21, (5, 13, 10), Geometry((3, 3, 3), (2, 2, 2), (1, 2, 5)))


def using(kind: str) -> AbstractContextManager:
    """Set torch's TF32 switch for convolutions as the type's name says."""
    cudnn = torch.backends.cudnn
    return cudnn.flags(True, cudnn.benchmark, None, cudnn.deterministic, allow_tf32=kind == 'tf32')


def worst_error(layer: Layer, batch: int, kind: str, fusion: str, device: str) -> float:
    """The largest relative error of the output and gradients against float64, or NaN."""
    operands = layer.operands(batch, DTYPES[kind], fusion, device)
    with using(kind):
        return convolution_error(convolution.convolve, operands, layer.geometry)
