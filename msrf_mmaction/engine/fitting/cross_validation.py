"""Fitting a `StatisticsHead`, and estimating its accuracy by cross-validation over groups."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...core.errors import InputError
from ...models.snippets import StatisticsHead
from ...upstream.multi_label import is_multi_label, probabilities
from .calibration import calibrate
from .folds import assign_folds, split_lone_groups
from .ridge import Ridge
from .tuning import MAX_TUNING_ROWS, Setting, choose_setting, feature_scales


class Fit(NamedTuple):
    scores: Tensor
    """(samples, classes): probabilities from fits, tuning included, without the sample's fold."""
    groups: np.ndarray
    """Each sample's group, after dividing those of `lone_classes`."""
    fold_count: int
    setting: Setting
    lone_classes: np.ndarray
    """Classes that occur in one group only. Their scores come from fits that saw that group."""


def _set_standardisation(head: StatisticsHead, statistics: Ridge) -> None:
    count = len(statistics.targets)
    rows = torch.arange(count)
    head.mean[:] = sum(values.sum(0) for _, values in statistics.chunks(rows)) / count
    squares = [(values - head.mean).square().sum(0) for _, values in statistics.chunks(rows)]
    deviations = (torch.stack(squares).sum(0) / count).sqrt().split([*head.sizes.values()])
    # The floor keeps a feature that hardly varies from being amplified into noise.
    head.std[:] = torch.cat([part + 0.05 * part.mean() + 1e-4 for part in deviations])


@torch.no_grad()
def fit_head(
    head: StatisticsHead,
    read: Callable[[Tensor], Tensor],
    targets: Tensor,
    groups: np.ndarray,
    subgroups: np.ndarray,
) -> Fit:
    """Set the weights of a head that is on the CPU.

    Args:
        read: Returns the statistics of the samples with the given numbers.
        targets: (samples, classes), true where a sample has the class.
        groups: A number for each sample. Samples of one source video or person share it.
        subgroups: A finer division, for classes that occur in only one group.
    """
    multi_label, classes = is_multi_label(head), targets.shape[1]
    if multi_label:
        targets = torch.column_stack([targets, ~targets.any(1)])
    groups, lone_classes = split_lone_groups(targets.numpy(), groups, subgroups)
    if not groups.any():
        raise InputError('Fitting needs at least two different videos, or events and pauses.')
    _set_standardisation(head, Ridge(read, targets))
    ridge = Ridge(lambda rows: F.pad(head.standardise(read(rows)), (0, 1), value=1), targets)
    folds = assign_folds(targets.numpy(), groups, 10 if len(targets) <= MAX_TUNING_ROWS else 5)
    shuffled = torch.randperm(len(targets), generator=torch.Generator().manual_seed(0))

    def tuned_weights(is_used: Tensor) -> tuple[Tensor, Setting]:
        rows = shuffled[is_used[shuffled]][:MAX_TUNING_ROWS]
        rows_groups = torch.from_numpy(groups)[rows]
        setting = choose_setting(ridge.read(rows), targets[rows].float(), rows_groups, head.sizes)
        by_stream = [
            share * ridge.weights(is_used, feature_scales(shares, head.sizes), setting.penalty)
            for share, shares in setting.streams(head.sizes)
        ]
        return torch.stack(by_stream).sum(0), setting

    in_folds = [torch.from_numpy(folds == fold) for fold in range(folds.max() + 1)]
    raw, logits = torch.zeros(targets.shape), torch.zeros(len(targets), classes)
    for in_fold in in_folds:
        weights, _ = tuned_weights(~in_fold)
        for rows, values in ridge.chunks(in_fold.nonzero()[:, 0]):
            raw[rows] = values @ weights
    for in_fold in in_folds:
        calibration = calibrate(raw[~in_fold], targets[~in_fold].float(), multi_label=multi_label)
        logits[in_fold] = calibration.logits(raw[in_fold])

    weights, setting = tuned_weights(torch.ones(len(targets), dtype=torch.bool))
    calibration = calibrate(raw, targets.float(), multi_label=multi_label)
    head.fc_cls.weight[:] = calibration.scale * weights[:-1].T
    head.fc_cls.bias[:] = calibration.scale * weights[-1] + calibration.bias
    head.exclusivity.fill_(calibration.exclusivity or 0)
    lone_classes = lone_classes[lone_classes < classes]
    return Fit(probabilities(head, logits), groups, len(in_folds), setting, lone_classes)
