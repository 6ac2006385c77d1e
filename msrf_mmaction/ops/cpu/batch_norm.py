"""BatchNorm, the shortcut and ReLU together, in two passes forward and two backward."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.autograd.function import once_differentiable

from .affine import Affine
from .memory import array, join_narrow_rows, new_activation, rows
from .simd import LANES, load, store, where_positive
from .threads import Team, entry_point, parallel, team

_ROWS_PER_SUM = 1024
"""Longer float32 sums would lose precision. The partial sums are added in float64."""
_BLOCK_VALUES = 1024
"""Values summed in registers between stores, because storing part of a vector is slow."""


@parallel
def _sum_rows(
    part: int,
    start: int,
    stop: int,
    y: np.ndarray,
    grad: np.ndarray,
    relu_out: np.ndarray,
    centre: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum v and v * (y - centre). v is `grad` masked by the ReLU or, with no grad, y - centre."""
    block = max(1, _BLOCK_VALUES // y.shape[1])
    for first_row in range(start, stop, block):
        for c in range(0, y.shape[1], LANES):
            first, second = load(sums, (part, 0, c)), load(sums, (part, 1, c))
            middle = load(centre, (c,))
            for row in range(first_row, min(first_row + block, stop)):
                offset = load(y, (row, c)) - middle
                value = load(grad, (row, c)) if len(grad) else offset
                if len(relu_out):
                    value = where_positive(load(relu_out, (row, c)), value)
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
    relu_out: np.ndarray,
    grad_y: np.ndarray,
    grad_shortcut: np.ndarray,
    terms: np.ndarray,
) -> None:
    for row in range(start, stop):
        for c in range(0, y.shape[1], LANES):
            dout = load(grad, (row, c))
            if len(relu_out):
                dout = where_positive(load(relu_out, (row, c)), dout)
            if len(grad_shortcut):
                store(grad_shortcut, (row, c), dout)
            mean, scale = load(terms, (0, c)), load(terms, (1, c))
            grad_mean, slope = load(terms, (2, c)), load(terms, (3, c))
            store(grad_y, (row, c), (dout - grad_mean - (load(y, (row, c)) - mean) * slope) * scale)


@entry_point
def _sum(team: Team, count: int, args: tuple) -> None:
    _sum_rows(team, count, args)


@entry_point
def _grad(team: Team, count: int, args: tuple) -> None:
    _grad_rows(team, count, args)


def _two_sums(y: np.ndarray, grad: np.ndarray, relu_out: np.ndarray, centre: Tensor) -> Tensor:
    operands = join_narrow_rows(y, grad, relu_out, terms=array(centre))
    count, width = operands[0].shape
    workers = team(at_least_parts=math.ceil(count / _ROWS_PER_SUM))
    sums = np.zeros((workers[2], 2, width), np.float32)
    _sum(workers, count, (*operands, sums))
    return torch.from_numpy(sums.reshape(len(sums), 2, -1, len(centre)).sum((0, 2), np.float64))


class Statistics(NamedTuple):
    mean: Tensor
    variance: Tensor
    samples: int = 0
    """The number of values per channel in the batch, or 0 for running statistics."""
    group: Any = None
    """The process group that shared the batch, under SyncBN."""


def batch_statistics(y: Tensor, group: Any = None) -> Statistics:
    y = rows(y.detach())
    # Summing around a rough mean keeps a small variance from cancelling against a large mean.
    centre = y[:: max(1, len(y) // 16)].float().mean(0)
    empty = array(y[:0])
    first, second = _two_sums(array(y), empty, empty, centre)
    samples, mean = len(y), centre + first / len(y)
    squares = second - first * first / samples
    if group is not None:
        counts = torch.full_like(mean, samples)
        totals = torch.stack([counts, mean * samples, squares + mean**2 * samples])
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


class FusedBatchNorm(torch.autograd.Function):
    """relu(batch_norm(y) + shortcut), where the shortcut has `y`'s shape and dtype.

    `y` must be channels-last and not used elsewhere, because the backward pass overwrites it.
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
        y_rows = rows(y)
        empty = array(y_rows[:0])
        inputs = (array(y_rows), array(rows(grad)), empty if out is None else array(rows(out)))

        sums = torch.zeros(2, len(mean))
        if ctx.samples or any(ctx.needs_input_grad[1:3]):
            sums = _two_sums(*inputs, mean).float()
        grad_bias, grad_weight = sums[0].clone(), sums[1] * inverse_std
        if ctx.group is not None:
            dist.all_reduce(sums, group=ctx.group)
        # Batch statistics subtract from the gradient its mean and its projection onto y.
        grad_mean, grad_along_y = sums / ctx.samples if ctx.samples else sums.zero_()
        terms = torch.stack([mean, scale, grad_mean, grad_along_y * inverse_std**2])

        # Overwriting `y` avoids the page faults of new memory, but not under `retain_graph`.
        keeps_graph = torch._C._autograd._get_current_graph_task_keep_graph()
        in_place = not keeps_graph and y.is_contiguous(memory_format=torch.channels_last_3d)
        grad_y = y.detach() if in_place else new_activation(y.shape, y.dtype)
        grad_shortcut = new_activation(y.shape, y.dtype) if ctx.needs_input_grad[5] else None
        shortcut_rows = empty if grad_shortcut is None else array(rows(grad_shortcut))
        operands = join_narrow_rows(*inputs, array(rows(grad_y)), shortcut_rows, terms=array(terms))
        _grad(team(), len(operands[0]), tuple(operands))
        return grad_y, grad_weight, grad_bias, None, None, grad_shortcut, None
