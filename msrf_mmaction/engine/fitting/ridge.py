"""Ridge regression in closed form, on more rows than need to fit in memory."""

from collections.abc import Callable, Iterator
from functools import cached_property

import torch
from torch import Tensor

_ROWS_AT_ONCE = 1024


def _solve(gram: Tensor, penalty: float, right: Tensor) -> Tensor:
    gram.diagonal().add_(penalty)
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))


class Ridge:
    """Fits `targets` from the rows that `read` returns for a tensor of row numbers."""

    def __init__(self, read: Callable[[Tensor], Tensor], targets: Tensor) -> None:
        self.read, self.targets = read, targets

    def chunks(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield a few row numbers at a time, with their values."""
        return ((part, self.read(part)) for part in rows.split(_ROWS_AT_ONCE))

    def weights(self, is_used: Tensor, scales: Tensor, penalty: float) -> Tensor:
        """Return (features, targets) weights. Features with larger `scales` are penalised less."""
        if is_used.sum() <= len(scales):  # the system with an equation for each row is smaller
            values = self.read(is_used.nonzero()[:, 0]) * scales
            solution = values.T @ _solve(values @ values.T, penalty, self.targets[is_used].float())
        else:
            gram, right = (total.clone() for total in self._totals)
            self._add(gram, right, (~is_used).nonzero()[:, 0], sign=-1)
            solution = _solve(
                gram.mul_(scales).mul_(scales[:, None]), penalty, right * scales[:, None]
            )
        return solution * scales[:, None]

    @cached_property
    def _totals(self) -> tuple[Tensor, Tensor]:
        width = self.read(torch.tensor([0])).shape[1]
        totals = torch.zeros(width, width), torch.zeros(width, self.targets.shape[1])
        self._add(*totals, torch.arange(len(self.targets)), sign=1)
        return totals

    def _add(self, gram: Tensor, right: Tensor, rows: Tensor, *, sign: int) -> None:
        for part, values in self.chunks(rows):
            gram.addmm_(values.T, values, alpha=sign)
            right.addmm_(values.T, self.targets[part].float(), alpha=sign)


def left_out_scores(kernel: Tensor, penalty: float, targets: Tensor, groups: Tensor) -> Tensor:
    """Return what a fit without a row's group would predict for that row, without refitting."""
    regularised = kernel + penalty * torch.eye(len(kernel))
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(regularised))
    within_groups = inverse * (groups[:, None] == groups)
    return targets - _solve(within_groups, 0, inverse @ targets)
