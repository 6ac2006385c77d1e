"""A convolution at any number of scales as one matrix product with the fold of its input."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from ..definition import Geometry
from .affine import Affine
from .gather import Fold
from .memory import new_activation, pixels, rows, tiles
from .product import add_correlation, project, project_into

_MIN_ROWS = 512
"""Each product repacks the weights, which fewer rows would not repay."""


def _tiles(fold: Fold, matrix: Tensor) -> Iterator[tuple[slice, slice]]:
    """Yield runs of output lines, each with its rows."""
    line_bytes = fold.width * max(matrix.shape) * matrix.itemsize
    for lines in tiles(fold.lines, line_bytes, at_least=math.ceil(_MIN_ROWS / fold.width)):
        yield lines, slice(lines.start * fold.width, lines.stop * fold.width)


def _is_pointwise(scale_weights: Tensor | None, geometry: Geometry) -> bool:
    """Whether the input is its own fold."""
    return scale_weights is None and geometry == Geometry((1, 1, 1))


def forward(x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry, affine: Affine | None) -> Tensor:
    matrix = pixels(weight).flatten(1).to(x.dtype)
    out = new_activation((len(x), len(weight), *geometry.output_size(x.shape[2:])), x.dtype)
    x_rows, out_rows = rows(x), rows(out)
    fold = Fold(pixels(x), scale_weights, geometry)
    pointwise = _is_pointwise(scale_weights, geometry)
    for lines, span in _tiles(fold, matrix):
        folded = x_rows[span] if pointwise else fold.gather(lines)
        if affine:
            affine.write(project(folded, matrix), out_rows, span)
        else:
            project_into(out_rows[span], folded, matrix)
    return out


def backward(
    grad: Tensor, x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry, needs: tuple[bool, ...]
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    matrix = pixels(weight).flatten(1).to(x.dtype)
    x_rows, grad_rows = rows(x), rows(grad)
    fold = Fold(pixels(x), scale_weights, geometry)
    pointwise = _is_pointwise(scale_weights, geometry)
    grad_x = new_activation(x.shape, x.dtype) if needs[0] or needs[2] else None
    if grad_x is not None and not pointwise:
        grad_x.zero_()
    grad_weight = new_activation(weight.shape, torch.float32).zero_() if needs[1] else None
    grad_mix = torch.zeros(len(geometry.dilations), x.shape[1]) if needs[2] else None
    for lines, span in _tiles(fold, matrix):
        if grad_weight is not None:
            folded = x_rows[span] if pointwise else fold.gather(lines)
            add_correlation(pixels(grad_weight).flatten(1), grad_rows[span], folded)
        if grad_x is not None and pointwise:
            project_into(rows(grad_x)[span], grad_rows[span], matrix.T)
        elif grad_x is not None:
            fold.spread(lines, project(grad_rows[span], matrix.T), pixels(grad_x), grad_mix)
    return grad_x, grad_weight, grad_mix
