"""BatchNorm, the shortcut and ReLU together, in two passes forward and two backward."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.autograd.function import once_differentiable

from .affine import Affine
from .memory import array, new_activation, rows, side_by_side
from .simd import LANES, load, store, where_positive
from .threads import Team, entry_point, parallel, team

_ROWS_PER_SUM = 1024
"""Longer float32 sums would lose digits; the parts are added in float64."""
_BLOCK_VALUES = 1024
"""Sums stay in registers over about this many: a narrow layer's partial stores are slow."""


@parallel
def _sum_rows(
    part: int,
    start: int,
    stop: int,
    y: np.ndarray,
    grad: np.ndarray,
    rectified: np.ndarray,
    centre: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up v and v * (y - centre), where v is `grad` behind the ReLU, or else y - centre."""
    block = max(1, _BLOCK_VALUES // y.shape[1])
    for first_row in range(start, stop, block):
        for c in range(0, y.shape[1], LANES):
            first, second = load(sums, (part, 0, c)), load(sums, (part, 1, c))
            middle = load(centre, (c,))
            for row in range(first_row, min(first_row + block, stop)):
                offset = load(y, (row, c)) - middle
                value = load(grad, (row, c)) if len(grad) else offset
                if len(rectified):
                    value = where_positive(load(rectified, (row, c)), value)
                first, second = first + value, second + value * offset
            store(sums, (part, 0, c), first)
            store(sums, (part, 1, c), second)


@parallel
def _grad_rows(
    part: int,
    start: int,
    stop: int,
    y: np.ndarray,
    grad: np.ndarray,
    rectified: np.ndarray,
    grad_y: np.ndarray,
    grad_shortcut: np.ndarray,
    terms: np.ndarray,
) -> None:
    for row in range(start, stop):
        for c in range(0, y.shape[1], LANES):
            passed = load(grad, (row, c))
            if len(rectified):
                passed = where_positive(load(rectified, (row, c)), passed)
            if len(grad_shortcut):
                store(grad_shortcut, (row, c), passed)
            mean, scale = load(terms, (0, c)), load(terms, (1, c))
            level, slope = load(terms, (2, c)), load(terms, (3, c))
            store(grad_y, (row, c), (passed - level - (load(y, (row, c)) - mean) * slope) * scale)


@entry_point
def _sum(team: Team, count: int, args: tuple) -> None:
    _sum_rows(team, count, args)


@entry_point
def _grad(team: Team, count: int, args: tuple) -> None:
    _grad_rows(team, count, args)


def _two_sums(y: np.ndarray, grad: np.ndarray, rectified: np.ndarray, centre: Tensor) -> Tensor:
    operands = side_by_side(y, grad, rectified, terms=array(centre))
    count, width = operands[0].shape
    workers = team(at_least_parts=math.ceil(count / _ROWS_PER_SUM))
    sums = np.zeros((workers[2], 2, width), np.float32)
    _sum(workers, count, (*operands, sums))
    return torch.from_numpy(sums.reshape(len(sums), 2, -1, len(centre)).sum((0, 2), np.float64))


class Statistics(NamedTuple):
    mean: Tensor
    variance: Tensor
    samples: int = 0
    """How many pixels of this batch they describe: none for running statistics."""
    group: Any = None
    """The processes that shared the batch."""


def batch_statistics(y: Tensor, group: Any = None) -> Statistics:
    y = rows(y.detach())
    # Summing around a rough mean keeps a small variance from cancelling against a large mean.
    centre = y[:: max(1, len(y) // 16)].float().mean(0)
    absent = array(y[:0])
    first, second = _two_sums(array(y), absent, absent, centre)
    samples, mean = len(y), centre + first / len(y)
    squares = second - first * first / samples
    if group is not None:
        totals = torch.stack(
            [torch.full_like(mean, samples), mean * samples, squares + mean**2 * samples]
        )
        dist.all_reduce(totals, group=group)
        samples = int(totals[0, 0])
        mean = totals[1] / samples
        squares = totals[2] - mean**2 * samples
    return Statistics(mean.float(), (squares / samples).clamp_(min=0).float(), samples, group)


def fold_norm(
    weight: Tensor,
    bias: Tensor,
    statistics: Statistics,
    eps: float,
    shortcut: Tensor | None,
    relu: bool,
) -> Affine:
    """Reduce BatchNorm with known statistics to a scale and a shift."""
    scale = weight.float() * torch.rsqrt(statistics.variance.float() + eps)
    shift = torch.addcmul(bias.float(), statistics.mean.float(), scale, value=-1)
    return Affine(scale, shift, None if shortcut is None else rows(shortcut), relu)


class Normalise(torch.autograd.Function):
    """relu(batch_norm(y) + shortcut), where the shortcut has `y`'s shape and dtype.

    `y` is channels-last and held by nobody else: the backward pass uses it up.
    """

    @staticmethod
    def forward(
        ctx: Any,
        y: Tensor,
        weight: Tensor,
        bias: Tensor,
        statistics: Statistics,
        eps: float,
        shortcut: Tensor | None,
        relu: bool,
    ) -> Tensor:
        affine = fold_norm(weight, bias, statistics, eps, shortcut, relu)
        out = new_activation(y.shape, y.dtype)
        affine.write(rows(y), rows(out), slice(None))
        inverse_std = torch.rsqrt(statistics.variance.float() + eps)
        mean = statistics.mean.to(torch.float32, copy=True)
        ctx.save_for_backward(y, out if relu else None, mean, inverse_std, affine.scale)
        ctx.samples, ctx.group = statistics.samples, statistics.group
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        y, out, mean, inverse_std, scale = ctx.saved_tensors
        y = y.contiguous(memory_format=torch.channels_last_3d)  # an offloading hook may repack it
        y_rows = rows(y)
        absent = array(y_rows[:0])
        inputs = (array(y_rows), array(rows(grad)), absent if out is None else array(rows(out)))

        sums = torch.zeros(2, len(mean))
        if ctx.samples or any(ctx.needs_input_grad[1:3]):
            sums = _two_sums(*inputs, mean).float()
        grad_bias, grad_weight = sums[0].clone(), sums[1] * inverse_std
        if ctx.group is not None:
            dist.all_reduce(sums, group=ctx.group)
        # Through batch statistics, the gradient loses its mean and its part along y.
        level, along = sums / ctx.samples if ctx.samples else sums.zero_()
        terms = torch.stack([mean, scale, level, along * inverse_std**2])

        # Writing over `y` saves faulting in fresh memory, unless the graph will run again.
        runs_again = torch._C._autograd._get_current_graph_task_keep_graph()
        grad_y = new_activation(y.shape, y.dtype) if runs_again else y.detach()
        grad_shortcut = new_activation(y.shape, y.dtype) if ctx.needs_input_grad[5] else None
        targets = (
            array(rows(grad_y)),
            absent if grad_shortcut is None else array(rows(grad_shortcut)),
        )
        operands = side_by_side(*inputs, *targets, terms=array(terms))
        _grad(team(), len(operands[0]), operands)
        return grad_y, grad_weight, grad_bias, None, None, grad_shortcut, None
