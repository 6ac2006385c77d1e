"""A convolution at any number of scales as one matrix product with the fold of its input."""

import math

import torch
from torch import Tensor

from ..definition import Geometry
from .affine import Affine
from .gather import Fold
from .memory import new_activation, pixels, rows, tiles
from .product import Projection, correlate

_MIN_ROWS = 1024
"""Each product reads all the weights, which fewer rows would not repay."""


def _tiles(fold: Fold, matrix: Tensor, min_rows: int) -> list[tuple[slice, slice]]:
    """Runs of output lines, each with its rows."""
    line_bytes = fold.width * max(matrix.shape) * matrix.itemsize
    runs = tiles(fold.lines, line_bytes, at_least=math.ceil(min_rows / fold.width))
    return [(lines, slice(lines.start * fold.width, lines.stop * fold.width)) for lines in runs]


def _is_pointwise(scale_weights: Tensor | None, geometry: Geometry) -> bool:
    """Whether the input is its own fold."""
    return scale_weights is None and geometry == Geometry((1, 1, 1))


def forward(
    x: Tensor,
    weight: Tensor,
    scale_weights: Tensor | None,
    geometry: Geometry,
    affine: Affine | None,
    out: Tensor,
) -> None:
    matrix = pixels(weight).flatten(1).to(x.dtype)
    x_rows, out_rows = rows(x), rows(out)
    fold = Fold(pixels(x), scale_weights, geometry)
    pointwise = _is_pointwise(scale_weights, geometry)
    runs = _tiles(fold, matrix, _MIN_ROWS)
    project = Projection(matrix, rows=runs[0][1].stop, uses=len(runs))
    for lines, span in runs:
        folded = x_rows[span] if pointwise else fold.gather(lines)
        if affine:
            affine.write(project(folded), out_rows, span)
        else:
            project.into(out_rows[span], folded)


def backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    scale_weights: Tensor | None,
    geometry: Geometry,
    needs: tuple[bool, ...],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    matrix = pixels(weight).flatten(1).to(x.dtype)
    x_rows, grad_rows = rows(x), rows(grad)
    fold = Fold(pixels(x), scale_weights, geometry)
    pointwise = _is_pointwise(scale_weights, geometry)
    grad_x = new_activation(x.shape, x.dtype) if needs[0] or needs[2] else None
    if grad_x is not None and not pointwise:
        grad_x.zero_()
    grad_weight = new_activation(weight.shape, torch.float32) if needs[1] else None
    grad_mix = torch.zeros(len(geometry.dilations), x.shape[1]) if needs[2] else None
    runs = _tiles(fold, matrix, 3 * _MIN_ROWS // 2)  # each tile also adds to the weights' gradient
    project_back = Projection(matrix.T, rows=runs[0][1].stop, uses=len(runs))
    for lines, span in runs:
        if grad_weight is not None:
            folded = x_rows[span] if pointwise else fold.gather(lines)
            correlate(pixels(grad_weight).flatten(1), grad_rows[span], folded, add=span.start > 0)
        if grad_x is not None and pointwise:
            project_back.into(rows(grad_x)[span], grad_rows[span])
        elif grad_x is not None:
            fold.spread(lines, project_back(grad_rows[span]), pixels(grad_x), grad_mix)
    return grad_x, grad_weight, grad_mix
