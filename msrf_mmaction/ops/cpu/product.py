"""Matrix products, each through the library that is fastest at it."""

import torch
from torch import Tensor

from .affine import Affine

# torch sends bfloat16 to oneDNN by itself, but float32 to MKL, which lags on AMD processors.
_ONEDNN_FOR_FLOAT32 = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


class Projection:
    """Computes x @ matrix.T. It is tuned for `uses` calls with about `rows` rows each."""

    def __init__(self, matrix: Tensor, rows: int = 0, uses: int = 1) -> None:
        self._onednn = _ONEDNN_FOR_FLOAT32 and matrix.dtype == torch.float32
        if self._onednn and uses > 2:  # pack the matrix once, instead of in every product
            matrix = torch.ops.mkldnn._reorder_linear_weight(matrix, rows)
        self._matrix = matrix

    def __call__(self, x: Tensor) -> Tensor:
        if self._onednn:
            return torch.ops.mkldnn._linear_pointwise(x, self._matrix, None, 'none', [], '')
        return x @ self._matrix.T

    def into(self, out: Tensor, x: Tensor) -> None:
        if self._onednn:
            out.copy_(self(x))
        else:
            torch.mm(x, self._matrix.T, out=out)


def weight_gradient(total: Tensor, grad: Tensor, x: Tensor, *, add: bool) -> None:
    """Set the float32 `total` to grad.T @ x, or `add` that to it."""
    if grad.shape[1] * 4 <= x.shape[1]:  # oneDNN first copies grad.T, so it must be the small one
        accumulate(total, Projection(x.T)(grad.T), add=add)
    elif _ONEDNN_FOR_FLOAT32 and x.dtype == torch.float32:
        operands = grad.to_mkldnn(), x.to_mkldnn(), total
        part, _ = torch.ops.aten.mkldnn_linear_backward_weights(*operands, False)
        accumulate(total, part, add=add)
    elif x.dtype == total.dtype:
        total.addmm_(grad.T, x, beta=add)
    else:
        accumulate(total, grad.T @ x, add=add)


def accumulate(total: Tensor, part: Tensor, *, add: bool) -> None:
    """Set `total` to `part`, or add it. torch's `+=` would first copy bfloat16 to float32."""
    if add:
        ones = torch.ones(total.shape[1])
        Affine(ones, 0 * ones, total, relu=False).write(part, total, slice(None))
    else:
        total.copy_(part)
