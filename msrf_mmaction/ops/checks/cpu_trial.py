"""The trial of the CPU kernels. It runs in a subprocess.

These kernels are compiled once for each type, whatever the layer's sizes. So a few layers that
reach every kernel stand for all models, and Numba's cache then spares the caller the compiling.
"""

from collections.abc import Iterator
from itertools import product

import torch
import torch.nn.functional as F

from ..cpu import convolution
from ..cpu.batch_norm import FusedBatchNorm, batch_statistics
from ..cpu.pooling import max_pool
from ..definition import Geometry
from .comparison import DTYPES, Layer, convolution_error, judge, largest_error
from .process import Verdict

# 70 channels fill one SIMD vector and part of another.
_LAYERS = (
    (Layer(70, 24, (2, 9, 8), Geometry((1, 3, 3), dilations=(1, 2, 3))), 'learned'),
    (Layer(9, 70, (3, 9, 8), Geometry((3, 3, 3), (2, 2, 2), (1, 2))), 'sum'),
    (Layer(70, 9, (2, 5, 4), Geometry((1, 1, 1))), 'sum'),
    (Layer(9, 12, (2, 33, 33), Geometry((1, 1, 1), (1, 2, 2))), 'sum'),  # in one call
    (Layer(70, 9, (5, 12, 11), Geometry((3, 1, 1))), 'sum'),  # Winograd's method
    (Layer(70, 9, (5, 12, 11), Geometry((3, 3, 3), dilations=(2,))), 'sum'),
    (Layer(3, 9, (2, 16, 15), Geometry((1, 7, 7), (1, 2, 2))), 'sum'),  # a stem
)


def run(precision: str) -> Verdict:
    torch.manual_seed(0)
    torch.set_num_threads(2)  # one thread would skip the call into OpenMP
    return judge(float(torch.tensor(list(_errors(DTYPES[precision]))).max()), precision)


def _errors(dtype: torch.dtype) -> Iterator[float]:
    # With one clip some arrays become contiguous, which Numba compiles separately.
    for (layer, fusion), clips in product(_LAYERS, (1, 2)):
        operands = layer.operands(clips, dtype, fusion, 'cpu')
        yield convolution_error(convolution.convolve, operands, layer.geometry)
    yield _batch_norm_error(dtype)
    yield _pooling_error(dtype)


def _batch_norm_error(dtype: torch.dtype) -> float:
    y, shortcut, grad = torch.randn(3, 2, 70, 3, 5, 7).to(dtype)
    weight, bias = 0.5 + torch.rand(2, 70)
    ours = [tensor.requires_grad_() for tensor in (y, weight, bias, shortcut)]
    exact = [tensor.detach().double().requires_grad_() for tensor in ours]
    spare = y.contiguous(memory_format=torch.channels_last_3d)
    actual = FusedBatchNorm.apply(spare, weight, bias, batch_statistics(y), 1e-5, shortcut, True)
    expected = F.relu(F.batch_norm(exact[0], None, None, exact[1], exact[2], True) + exact[3])
    return largest_error(
        (actual, *torch.autograd.grad(actual, ours, grad)),
        (expected, *torch.autograd.grad(expected, exact, grad.double())),
    )


def _pooling_error(dtype: torch.dtype) -> float:
    x = torch.randn(2, 70, 3, 5, 4).to(dtype).requires_grad_()
    outputs = max_pool(x, (2, 2, 2)), F.max_pool3d(x, 2, ceil_mode=True)
    grad = torch.randn_like(outputs[1])
    return largest_error(*((out, *torch.autograd.grad(out, x, grad)) for out in outputs))
