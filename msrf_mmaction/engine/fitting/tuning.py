"""Choosing the ridge penalty, and how much each family of statistics and each stream counts."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .ridge import left_out_scores

_USUAL = {'appearance': 1, 'motion': 1, 'direction': 0.25, 'pose': 1}
# The first is the default. The others suit classes that look alike and differ in how they move.
_WEIGHTINGS = (
    _USUAL,
    _USUAL | {'motion': 4},
    _USUAL | {'motion': 4, 'direction': 4},
    _USUAL | {'appearance': 0.1, 'direction': 10},
)
_PENALTIES = (0.1, 1)
_SKELETON_SHARES = (0.25, 0.6)
_MIN_GAIN = 0.01  # of correlation: a smaller gain over the default is more likely chance
MAX_TUNING_ROWS = 800


class Setting(NamedTuple):
    """As in the two-stream paper, RGB and skeleton are fitted apart, and their scores are added."""

    weighting: Mapping[str, float]
    penalty: float
    skeleton_share: float

    def streams(self, sizes: Mapping[str, int]) -> Iterator[tuple[float, Tensor]]:
        """Yield each stream's share of the scores, and each statistic's share of that stream."""
        weights = torch.tensor([float(self.weighting[name.partition('.')[0]]) for name in sizes])
        is_pose = torch.tensor(['pose' in name for name in sizes])
        for share, own in ((1 - self.skeleton_share, ~is_pose), (self.skeleton_share, is_pose)):
            if share:
                yield share, weights * own / weights[own].sum()


def feature_scales(shares: Tensor, sizes: Mapping[str, int]) -> Tensor:
    """Return a factor for each feature, and 1 for the constant that ends a row."""
    return F.pad(shares.sqrt().repeat_interleave(torch.tensor([*sizes.values()])), (0, 1), value=1)


def choose_setting(
    rows: Tensor, targets: Tensor, groups: Tensor, sizes: Mapping[str, int]
) -> Setting:
    """Return the setting whose leave-one-group-out scores agree best with the targets."""
    kernels = torch.stack([part @ part.T for part in rows[:, :-1].split([*sizes.values()], 1)])
    centred = targets - targets.mean(0)

    def agreement(setting: Setting) -> float:
        scores = torch.zeros_like(centred)
        for share, shares in setting.streams(sizes):
            kernel = torch.tensordot(shares, kernels, 1)
            scores += share * left_out_scores(kernel, setting.penalty, centred, groups)
        return float(F.cosine_similarity((scores - scores.mean(0)).flatten(), centred.flatten(), 0))

    default, *others = (
        Setting(weighting, penalty, share)
        for share in (_SKELETON_SHARES if any('pose' in name for name in sizes) else (0,))
        for weighting in _WEIGHTINGS
        for penalty in _PENALTIES
    )
    best, setting = max(((agreement(other), other) for other in others), key=lambda pair: pair[0])
    return setting if best > agreement(default) + _MIN_GAIN else default
