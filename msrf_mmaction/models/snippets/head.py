"""A linear classifier on the standardised statistics of a clip."""

from dataclasses import astuple
from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models.heads import BaseHead
from mmaction.registry import MODELS
from torch import Tensor, nn

from ...core.errors import InputError
from ...events.tracker import EventSettings
from ...events.tuning import DEFAULT_SETTINGS
from ...upstream.multi_label import is_multi_label, probabilities
from .backbone import SnippetFeatures
from .motion import describe_motion
from .statistics import Statistics, pose_statistics, video_statistics

# How recordings are cut into windows. Stored models depend on both.
SNIPPET_STRIDE = 0.4  # seconds
WINDOW_SNIPPETS = 7

_MAX_EXAMPLES = 1024
_LOOK = ('appearance.scene', 'appearance.moving')


def multi_label_logits(logits: Tensor, exclusivity: Tensor) -> Tensor:
    """Map the logits of the classes and of "none of them" to a sigmoid's logit for each class.

    At an `exclusivity` of 0 the classes are independent. At 1 they compete as in a softmax.
    """
    shares = logits.softmax(1).clamp(1e-6, 1 - 1e-6)
    return (logits + exclusivity * (shares.log() - (1 - shares).log() - logits))[:, :-1]


def nearest_similarity(similarities: Tensor) -> Tensor:
    return similarities.topk(3).values.mean(1)


def _pool(features: Any, poses: Tensor | None) -> Statistics:
    statistics = video_statistics(SnippetFeatures(*features))
    return statistics if poses is None else statistics | pose_statistics(poses)


def _sizes(channels: int, joints: int) -> dict[str, int]:
    motion = describe_motion(torch.zeros(1, 3, 3, 16, 16), (1, 1))
    parts = (*motion, torch.zeros(1, channels), torch.zeros(1, channels, 1, 1))
    poses = torch.zeros(1, 1, 3, joints, 3) if joints else None
    pooled = _pool([part[None] for part in parts], poses)
    return {name: values.shape[1] for name, values in pooled.items()}


@MODELS.register_module()
class StatisticsHead(BaseHead):
    """Pools `SnippetFeatures` and any poses. `FitHeadLoop` sets its weights, in closed form.

    Args:
        joints: How many joints a pose has, or 0 for a model without skeletons.
        **kwargs: Any argument of `BaseHead`.
    """

    mean: Tensor
    std: Tensor
    exclusivity: Tensor
    examples: Tensor
    required_similarity: Tensor
    stored_event_settings: Tensor

    def __init__(
        self,
        num_classes: int,
        in_channels: int,
        *,
        joints: int = 0,
        average_clips: str = 'prob',
        **kwargs: Any,
    ) -> None:
        super().__init__(num_classes, in_channels, average_clips=average_clips, **kwargs)
        self.joints = joints
        self.sizes = _sizes(in_channels, joints)
        width = sum(self.sizes.values())
        self.register_buffer('mean', torch.zeros(width))
        self.register_buffer('std', torch.ones(width))
        self.fc_cls = nn.Linear(width, num_classes + is_multi_label(self))
        self.register_buffer('exclusivity', torch.zeros(()))
        self.register_buffer('examples', torch.zeros(_MAX_EXAMPLES, len(_LOOK) * in_channels))
        self.register_buffer('required_similarity', torch.zeros(()))
        self.register_buffer('stored_event_settings', torch.tensor(astuple(DEFAULT_SETTINGS)))

    @property
    def event_settings(self) -> EventSettings:
        return EventSettings(*(round(value, 4) for value in self.stored_event_settings.tolist()))

    @event_settings.setter
    def event_settings(self, settings: EventSettings) -> None:
        self.stored_event_settings[:] = torch.tensor(astuple(settings))

    def pool(self, features: Any, poses: Tensor | None = None) -> Tensor:
        """Return each clip's statistics as one row, which is all that the classifier needs."""
        if (joints := 0 if poses is None else poses.shape[3]) != self.joints:
            raise InputError(f'The model takes poses of {self.joints} joints, not of {joints}.')
        return torch.cat(list(_pool(features, poses).values()), 1)

    def standardise(self, statistics: Tensor) -> Tensor:
        """Give each statistic a length of about 1, so that all count alike."""
        standard = ((statistics - self.mean) / self.std).split(list(self.sizes.values()), 1)
        return torch.cat(
            [
                # The length of a change in appearance says how much moves, and hides what moves.
                part / (part.norm(dim=1, keepdim=True) + 1e-3)
                if 'appearance' in name
                else part.clamp(-5, 5) / size**0.5
                for (name, size), part in zip(self.sizes.items(), standard, strict=True)
            ],
            1,
        )

    def classify(self, statistics: Tensor) -> Tensor:
        logits = self.fc_cls(self.standardise(statistics))
        return multi_label_logits(logits, self.exclusivity) if is_multi_label(self) else logits

    def look(self, statistics: Tensor) -> Tensor:
        """Return unit vectors that describe each clip's scene, and what moves in it."""
        parts = dict(zip(self.sizes, statistics.split([*self.sizes.values()], 1), strict=True))
        # Centred, because a ResNet's features are all positive, which makes any two clips alike.
        centred = (parts[name] - parts[name].mean(1, keepdim=True) for name in _LOOK)
        return F.normalize(torch.cat([F.normalize(part) for part in centred], 1))

    def event_scores(self, statistics: Tensor) -> Tensor:
        """Return each class's probability, faded to zero for footage unlike the training videos."""
        similarity = nearest_similarity(self.look(statistics) @ self.examples.T)
        familiarity = ((similarity - self.required_similarity) / 0.01).sigmoid()
        return probabilities(self, self.classify(statistics)) * familiarity[:, None]

    def forward(self, x: Any, poses: Tensor | None = None, **kwargs: Any) -> Tensor:
        return self.classify(self.pool(x, poses))
