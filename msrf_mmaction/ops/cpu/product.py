"""Matrix products, each through the library that is fastest at it."""

import torch
from torch import Tensor


def _suits_onednn(x: Tensor) -> bool:
    # torch sends bfloat16 to oneDNN by itself, and float32 to MKL, which lags on AMD processors.
    return x.dtype == torch.float32 and torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def project(x: Tensor, matrix: Tensor) -> Tensor:
    """x @ matrix.T"""
    if _suits_onednn(x):
        return torch.ops.mkldnn._linear_pointwise(x, matrix, None, 'none', [], '')
    return x @ matrix.T


def project_into(out: Tensor, x: Tensor, matrix: Tensor) -> None:
    if _suits_onednn(x):
        out.copy_(project(x, matrix))
    else:
        torch.mm(x, matrix.T, out=out)


def add_correlation(total: Tensor, grad: Tensor, x: Tensor) -> None:
    """total += grad.T @ x, where `total` is float32."""
    if grad.shape[1] * 4 <= x.shape[1]:  # oneDNN first copies grad.T, so it must be the small one
        total += project(grad.T, x.T)
    elif x.dtype == total.dtype:
        total.addmm_(grad.T, x)
    else:
        total += grad.T @ x
