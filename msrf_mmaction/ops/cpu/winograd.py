"""The 3x1x1 convolutions, a third of the network's multiplications, by Winograd's method.

F(m, 3) gives m output frames from m + 2 matrix products instead of 3m. Frames and taps are first
mixed into m + 2 planes, each plane gets one product, and the results are mixed back.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ..definition import Geometry
from .affine import Affine
from .memory import allocate, array, new_activation, pixels, rows, tiles
from .product import Projection, add_correlation
from .simd import LANES, filled, load, store
from .threads import Team, entry_point, parallel, team

_MIN_PIXELS = 128
"""Below this many pixels a frame, over all clips, mixing the taps costs more than it saves."""
_MIN_ROWS = 512
_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 0.5, -2)}
"""Where F(m, 3) evaluates its polynomials, beside infinity. These round the least."""


def suits(x: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> bool:
    clips, _, frames, height, width = x.shape
    plain = scale_weights is None and geometry == Geometry((3, 1, 1))
    return plain and frames > 1 and clips * height * width >= _MIN_PIXELS


@parallel
def _mix_columns(
    part: int,
    start: int,
    stop: int,
    starts: np.ndarray,
    picks: np.ndarray,
    factors: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> None:
    per_item = -(-source.shape[2] // LANES)
    item, column = divmod(start, per_item)
    for _ in range(start, stop):
        for i in range(target.shape[1]):
            total = filled(0)
            for entry in range(starts[i], starts[i + 1]):
                value = load(source, (item, picks[entry], column * LANES))
                total = total + filled(factors[entry]) * value
            store(target, (item, i, column * LANES), total)
        item, column = (item, column + 1) if column + 1 < per_item else (item + 1, 0)


@entry_point
def _mix(team: Team, count: int, args: tuple) -> None:
    _mix_columns(team, count, args)


class _Mixer:
    """A small matrix that relates (items, J, ...) tensors to planes stored as (I, items, ...)."""

    def __init__(self, matrix: np.ndarray) -> None:
        matrix = np.where(abs(matrix) < 1e-9, 0, matrix).astype(np.float32)
        self._matrix, self._transposed = csr_array(matrix), csr_array(matrix.T)

    def to_planes(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        planes = allocate((self._matrix.shape[0], len(x), *x.shape[2:]), dtype)
        self._apply(self._matrix, x, planes.transpose(0, 1))
        return planes

    def from_planes(self, planes: Tensor, out: Tensor) -> None:
        """The adjoint of `to_planes`."""
        self._apply(
            self._transposed, planes.view(-1, len(out), *out.shape[2:]).transpose(0, 1), out
        )

    @staticmethod
    def _apply(matrix: csr_array, source: Tensor, target: Tensor) -> None:
        source, target = source.flatten(2), target.flatten(2)
        count = len(source) * math.ceil(source.shape[2] / LANES)
        _mix(
            team(),
            count,
            (matrix.indptr, matrix.indices, matrix.data, array(source), array(target)),
        )


class _Plan(NamedTuple):
    inputs: _Mixer
    taps: _Mixer
    outputs: _Mixer


@functools.lru_cache
def _plan(frames: int, dtype: torch.dtype) -> _Plan:
    # F(4, 3) amplifies rounding too much for bfloat16's eight bits.
    m = 4 if dtype == torch.float32 and frames > 2 else 2

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[m], terms, increasing=True), np.eye(terms)[-1]])

    # Correlation is the transpose of a polynomial product: evaluate, multiply, interpolate.
    interpolation = np.linalg.inv(evaluation(m + 2)).T
    windows = math.ceil(frames / m)
    inputs = np.zeros((m + 2, windows, windows * m + 2))
    outputs = np.zeros((m + 2, windows, windows * m))
    for window in range(windows):
        inputs[:, window, window * m : window * m + m + 2] = interpolation
        outputs[:, window, window * m : window * m + m] = evaluation(m)
    return _Plan(
        inputs=_Mixer(inputs[..., 1 : frames + 1].reshape(-1, frames)),
        taps=_Mixer(evaluation(3)),
        outputs=_Mixer(outputs[..., :frames].reshape(-1, frames)),
    )


def _clip_runs(x: Tensor) -> Iterator[slice]:
    clips, _, _, height, width = x.shape
    return tiles(clips, x[0].nbytes, at_least=math.ceil(_MIN_ROWS / (height * width)))


def _matrices(mixer: _Mixer, x: Tensor, count: int) -> Tensor:
    """Mix (N, T, H, W, C) frames into `count` matrices with C columns."""
    return mixer.to_planes(x, x.dtype).view(count, -1, x.shape[-1])


def _multiply(planes: Tensor, matrices: Tensor) -> Tensor:
    products = allocate((*planes.shape[:2], matrices.shape[1]), planes.dtype)
    for product, plane, matrix in zip(products, planes, matrices, strict=True):
        Projection(matrix).into(product, plane)
    return products


def forward(
    x: Tensor,
    weight: Tensor,
    scale_weights: None,
    geometry: Geometry,
    affine: Affine | None,
    out: Tensor,
) -> None:
    plan = _plan(x.shape[2], x.dtype)
    matrices = plan.taps.to_planes(pixels(weight), x.dtype).flatten(2)
    y = new_activation(out.shape, out.dtype) if affine else out  # `out` may hold the shortcut
    for clips in _clip_runs(x):
        planes = _matrices(plan.inputs, pixels(x)[clips], len(matrices))
        plan.outputs.from_planes(_multiply(planes, matrices), pixels(y)[clips])
    if affine:
        affine.write(rows(y), rows(out), slice(None))


def backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    scale_weights: None,
    geometry: Geometry,
    needs: tuple[bool, ...],
) -> tuple[Tensor | None, ...]:
    plan = _plan(x.shape[2], x.dtype)
    matrices = plan.taps.to_planes(pixels(weight), x.dtype).flatten(2)
    grad_x = new_activation(x.shape, x.dtype) if needs[0] else None
    grad_matrices = allocate(matrices.shape, torch.float32).zero_() if needs[1] else None
    for clips in _clip_runs(x):
        grad_planes = _matrices(plan.outputs, pixels(grad)[clips], len(matrices))
        if grad_x is not None:
            plan.inputs.from_planes(_multiply(grad_planes, matrices.mT), pixels(grad_x)[clips])
        if grad_matrices is not None:
            planes = _matrices(plan.inputs, pixels(x)[clips], len(matrices))
            for operands in zip(grad_matrices, grad_planes, planes, strict=True):
                add_correlation(*operands)
    if grad_matrices is None:
        return grad_x, None, None
    grad_weight = new_activation(weight.shape, torch.float32)
    plan.taps.from_planes(grad_matrices, pixels(grad_weight))
    return grad_x, grad_weight, None
