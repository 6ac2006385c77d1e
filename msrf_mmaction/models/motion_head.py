"""A head that classifies a clip mainly by how its features change over time."""

from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models.heads import BaseHead
from mmaction.registry import MODELS
from mmengine.model import normal_init
from torch import Tensor, nn

from ..core.errors import InputError

# Weights of the spread, mean and trend. The last two count less, but without them the head could
# not tell still scenes apart, or an action from its reverse.
_STATISTIC_WEIGHTS = (1.0, 0.25, 0.25)
_RUNNING_AVERAGE_CLIPS = 160
_EPS = 1e-4


def motion_statistics(features: Any) -> Tensor:
    """Map (N, C, T, H, W) to (N, 3, C): each channel's spread over time, mean and trend.

    The outputs of a backbone that has several, such as SlowFast, are concatenated.
    """
    if not isinstance(features, Tensor):
        return torch.cat([motion_statistics(part) for part in features], dim=2)
    if features.dim() != 5:
        raise InputError(
            f'Motion pooling needs features of shape (N, C, T, H, W), not {tuple(features.shape)}.'
        )
    features = features.float()
    mean = features.mean(2, keepdim=True)
    change = features - mean
    # The variance is taken per pixel, so that movement counts and a still background does not.
    spread = (change.square().mean((2, 3, 4)) + _EPS) ** 0.25
    frames = features.shape[2]
    time = (torch.arange(frames, device=features.device) - (frames - 1) / 2) / frames
    trend = (change.mean((3, 4)) * time).sum(2)
    return torch.stack([spread, mean.mean((2, 3, 4)), trend], dim=1)


class MotionClassifier(nn.Linear):
    """A linear layer on standardised `motion_statistics`."""

    shares: Tensor
    running_mean: Tensor
    running_var: Tensor
    clips_seen: Tensor

    def __init__(self, channels: int, classes: int, dropout_ratio: float) -> None:
        super().__init__(len(_STATISTIC_WEIGHTS) * channels, classes)
        self.dropout = nn.Dropout(dropout_ratio)
        self.register_buffer('shares', torch.tensor(_STATISTIC_WEIGHTS)[:, None])
        self.register_buffer('running_mean', torch.zeros(len(_STATISTIC_WEIGHTS), channels))
        self.register_buffer('running_var', torch.ones(len(_STATISTIC_WEIGHTS), channels))
        self.register_buffer('clips_seen', torch.zeros(()))

    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            self._update_statistics(input.detach())
        # Running statistics are used in training too, because a small batch's own are noisy.
        standardised = (input - self.running_mean) * (self.running_var + _EPS).rsqrt()
        # Without this, a clip's overall amount of motion would hide which features move.
        standardised = F.layer_norm(standardised, (self.running_mean.shape[1],))
        weighted = (standardised * self.shares).flatten(1)
        return super().forward(self.dropout(weighted).to(self.weight.dtype))

    def _update_statistics(self, batch: Tensor) -> None:
        """Start with a plain average, so that the initial values do not bias a short run."""
        self.clips_seen += len(batch)
        rate = len(batch) / self.clips_seen.clamp(max=max(len(batch), _RUNNING_AVERAGE_CLIPS))
        self.running_mean.lerp_(batch.mean(0), rate)
        self.running_var.lerp_((batch - self.running_mean).square().mean(0), rate)


@MODELS.register_module()
class MotionHead(BaseHead):
    """A replacement for `I3DHead` on small datasets.

    Args:
        **kwargs: Any argument of `BaseHead`.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int,
        *,
        dropout_ratio: float = 0.5,
        init_std: float = 0.01,
        average_clips: str = 'prob',
        **kwargs: Any,
    ) -> None:
        super().__init__(num_classes, in_channels, average_clips=average_clips, **kwargs)
        self.init_std = init_std
        self.fc_cls = MotionClassifier(in_channels, num_classes, dropout_ratio)

    def init_weights(self) -> None:
        normal_init(self.fc_cls, std=self.init_std)

    def forward(self, x: Any, **kwargs: Any) -> Tensor:
        statistics = motion_statistics(x)
        if statistics.shape[2] != self.in_channels:
            raise InputError(
                f'The backbone gives {statistics.shape[2]} features, not {self.in_channels}. '
                'Set model.cls_head.in_channels to match.'
            )
        return self.fc_cls(statistics)
