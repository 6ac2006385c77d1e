"""Choosing the ridge penalty, and how much each family of statistics counts."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .ridge import left_out_scores

_USUAL = {'appearance': 1, 'motion': 1, 'direction': 0.25, 'pose': 0.6}
# The first is the default. The others suit classes that look alike and differ in how they move.
_WEIGHTINGS = (
    _USUAL,
    _USUAL | {'motion': 4},
    _USUAL | {'motion': 4, 'direction': 4},
    _USUAL | {'appearance': 0.1, 'direction': 10},
    _USUAL | {'pose': 3},
)
_PENALTIES = (0.1, 1)
_MIN_GAIN = 0.01  # of correlation: a smaller gain over the default is more likely chance
MAX_TUNING_ROWS = 800


class Setting(NamedTuple):
    weighting: Mapping[str, float]
    penalty: float

    def shares(self, sizes: Mapping[str, int]) -> Tensor:
        """Each statistic's share of the squared length of a row."""
        weights = torch.tensor([float(self.weighting[name.partition('.')[0]]) for name in sizes])
        return weights / weights.sum()

    def scales(self, sizes: Mapping[str, int]) -> Tensor:
        """A factor for each feature, and 1 for the constant that ends a row."""
        per_feature = self.shares(sizes).sqrt().repeat_interleave(torch.tensor([*sizes.values()]))
        return F.pad(per_feature, (0, 1), value=1)


def choose_setting(
    rows: Tensor, targets: Tensor, groups: Tensor, sizes: Mapping[str, int]
) -> Setting:
    """Return the setting whose leave-one-group-out scores agree best with the targets."""
    kernels = torch.stack([part @ part.T for part in rows[:, :-1].split([*sizes.values()], 1)])
    centred = targets - targets.mean(0)

    def agreement(setting: Setting) -> float:
        kernel = torch.tensordot(setting.shares(sizes), kernels, 1)
        scores = left_out_scores(kernel, setting.penalty, centred, groups)
        return float(F.cosine_similarity((scores - scores.mean(0)).flatten(), centred.flatten(), 0))

    default, *others = (Setting(w, penalty) for w in _WEIGHTINGS for penalty in _PENALTIES)
    best, setting = max(((agreement(other), other) for other in others), key=lambda pair: pair[0])
    return setting if best > agreement(default) + _MIN_GAIN else default
