"""A convolution at any number of scales as one matrix product with its folded input."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..definition import Operands
from .affine import Affine
from .gather import Fold
from .memory import new_activation, pixels, rows, tiles
from .product import Projection, weight_gradient

_MIN_ROWS = 1024
"""The fewest rows in a tile. Each product reads all the weights, so small tiles are slow."""


def _tiles(fold: Fold, matrix: Tensor, min_rows: int) -> list[tuple[slice, slice]]:
    """Split the output into tiles. Return the lines and the matrix rows of each tile."""
    line_bytes = fold.width * max(matrix.shape) * matrix.itemsize
    parts = tiles(fold.lines, line_bytes, at_least=math.ceil(min_rows / fold.width))
    return [(lines, slice(lines.start * fold.width, lines.stop * fold.width)) for lines in parts]


def forward(operands: Operands, affine: Affine | None, out: Tensor) -> None:
    x, weight, scale_weights, geometry = operands
    matrix = pixels(weight).flatten(1).to(x.dtype)
    out_rows = rows(out)
    fold = Fold(pixels(x), scale_weights, geometry)
    parts = _tiles(fold, matrix, _MIN_ROWS)
    project = Projection(matrix, rows=parts[0][1].stop, uses=len(parts))
    for lines, span in parts:
        folded = fold.gather(lines)
        if affine:
            affine.write(project(folded), out_rows, span)
        else:
            project.into(out_rows[span], folded)


def backward(operands: Operands, grad: Tensor, needs: Sequence[bool]) -> tuple[Tensor | None, ...]:
    x, weight, scale_weights, geometry = operands
    matrix = pixels(weight).flatten(1).to(x.dtype)
    grad_rows = rows(grad)
    fold = Fold(pixels(x), scale_weights, geometry)
    grad_x = new_activation(x.shape, x.dtype) if needs[0] or needs[2] else None
    if grad_x is not None and not fold.is_identity:
        grad_x.zero_()
    grad_weight = new_activation(weight.shape, torch.float32) if needs[1] else None
    grad_mix = torch.zeros(len(geometry.dilations), x.shape[1]) if needs[2] else None
    parts = _tiles(fold, matrix, 3 * _MIN_ROWS // 2)  # each tile also adds to the weights' gradient
    project_back = Projection(matrix.T, rows=parts[0][1].stop, uses=len(parts))
    for lines, span in parts:
        if grad_weight is not None:
            total = pixels(grad_weight).flatten(1)
            weight_gradient(total, grad_rows[span], fold.gather(lines), add=span.start > 0)
        if grad_x is not None and fold.is_identity:
            project_back.into(rows(grad_x)[span], grad_rows[span])
        elif grad_x is not None:
            fold.spread(lines, project_back(grad_rows[span]), pixels(grad_x), grad_mix)
    return grad_x, grad_weight, grad_mix
