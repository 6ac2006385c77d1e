"""The recogniser that joins `SnippetBackbone` and `StatisticsHead`."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.models import Recognizer3D
from mmaction.registry import MODELS
from torch import Tensor

from ...core.errors import InputError
from .backbone import FRAMES_PER_SNIPPET
from .head import WINDOW_SNIPPETS


def _windows(values: Tensor, time_axis: int, per_snippet: int) -> Tensor:
    windows = values.unfold(time_axis, WINDOW_SNIPPETS * per_snippet, per_snippet)
    return windows.movedim(time_axis, 1).movedim(-1, time_axis + 1).flatten(0, 1)


@MODELS.register_module()
class SnippetRecognizer(Recognizer3D):
    """Takes pixels from 0 to 255, and hands the head each sample's `poses` if it has any.

    The head's `in_channels` comes from the backbone.
    """

    def __init__(self, backbone: dict[str, Any], cls_head: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(backbone, **kwargs)
        self.cls_head = MODELS.build({**cls_head, 'in_channels': self.backbone.channels})

    def init_weights(self) -> None:
        self.backbone.init_weights()

    def extract_feat(
        self, inputs: Tensor, stage: str = 'neck', data_samples: Any = None, test_mode: bool = False
    ) -> tuple[Any, dict[str, Any]]:
        """Return the features of (videos, views, 3, T, H, W), and the head's other arguments."""
        features, options = self.backbone(inputs.flatten(0, 1)), {}
        if data_samples and 'poses' in data_samples[0]:
            options['poses'] = torch.cat([sample.poses for sample in data_samples])
        return (self.cls_head(features, **options) if stage == 'head' else features), options

    def statistics(self, inputs: Tensor, data_samples: Sequence[Any]) -> Tensor:
        """Return (videos, views, size): what the head's classifier reads.

        The views of a part of a recording are its overlapping windows.
        """
        features, options = self.extract_feat(inputs, data_samples=data_samples)
        if 'windows' in data_samples[0]:
            features = [_windows(part, 1, 1) for part in features]
            options = {
                name: _windows(poses, 2, FRAMES_PER_SNIPPET) for name, poses in options.items()
            }
        return self.cls_head.pool(features, **options).unflatten(0, (len(inputs), -1))

    def predict(self, inputs: Tensor, data_samples: list, **kwargs: Any) -> list:
        logits, _ = self.extract_feat(inputs, 'head', data_samples)
        return self.cls_head.predict_by_feat(logits, data_samples)

    def loss(self, inputs: Tensor, data_samples: list, **kwargs: Any) -> dict[str, Tensor]:
        raise InputError("SnippetRecognizer is fitted by train_cfg = dict(type='FitHeadLoop').")
