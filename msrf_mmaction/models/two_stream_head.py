"""The two-stream head: a classifier and a loss for each stream, and one fused prediction."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.models.heads import BaseHead
from mmaction.registry import MODELS
from mmengine.model import normal_init
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from ..core.errors import InputError
from ..upstream.multi_label import is_multi_label, probabilities
from .motion_head import MotionClassifier, motion_statistics
from .two_stream import STREAMS, checked_streams


def _pooled(features: Any) -> Tensor:
    """Average over time and space. Several outputs, as from SlowFast, are concatenated."""
    if isinstance(features, Tensor):
        return features.flatten(2).mean(2) if features.dim() > 2 else features
    return torch.cat([_pooled(part) for part in features], dim=1)


class _MeanClassifier(nn.Linear):
    def __init__(self, channels: int, classes: int, dropout_ratio: float) -> None:
        super().__init__(channels, classes)
        self.dropout = nn.Dropout(dropout_ratio)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(self.dropout(input))


_POOLINGS = {'mean': (_pooled, _MeanClassifier), 'motion': (motion_statistics, MotionClassifier)}


@MODELS.register_module()
class TwoStreamHead(BaseHead):
    """Predicts the weighted mean of the streams' probabilities.

    Beside `pred_score`, each sample gets `rgb_score` and `skeleton_score`.

    Args:
        in_channels: The number of features of each stream, or a pair for RGB and skeleton.
        streams: The backbone's streams.
        weights: The weights of RGB and skeleton in the prediction. Training does not use them.
        pooling: 'mean' averages the features. 'motion' pools them as `MotionHead` does.
        average_clips: Whether a stream's views are averaged as 'prob' or as 'score'.
        **kwargs: Any argument of `BaseHead`.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int | Sequence[int] = 512,
        *,
        streams: str | Sequence[str] = STREAMS,
        weights: Sequence[float] = (1, 1),
        pooling: str = 'mean',
        dropout_ratio: float = 0.5,
        init_std: float = 0.01,
        average_clips: str = 'prob',
        **kwargs: Any,
    ) -> None:
        super().__init__(num_classes, in_channels, average_clips=average_clips, **kwargs)
        self.streams = checked_streams(streams)
        widths = [in_channels] * 2 if isinstance(in_channels, int) else in_channels
        if not len(widths) == len(weights) == 2 or min(weights) < 0 or sum(weights) == 0:
            raise InputError(
                'in_channels and weights need an entry for RGB and one for skeleton, and weights '
                f'must be at least 0 and not both 0; got {in_channels} and {weights}.'
            )
        if average_clips not in ('prob', 'score'):
            raise InputError(f"average_clips must be 'prob' or 'score', not {average_clips!r}.")
        if pooling not in _POOLINGS:
            raise InputError(f"pooling must be 'mean' or 'motion', not {pooling!r}.")
        self.shares = [part / sum(weights) for part in weights] if len(self.streams) > 1 else [1]
        self.init_std = init_std
        self.widths = dict(zip(STREAMS, widths, strict=True))
        self.pool, classifier = _POOLINGS[pooling]
        self.fc_cls = nn.ModuleDict()
        for name in self.streams:
            self.fc_cls[name] = classifier(self.widths[name], num_classes, dropout_ratio)

    def init_weights(self) -> None:
        for layer in self.fc_cls.values():
            normal_init(layer, std=self.init_std)

    def stream_scores(self, features: Any) -> dict[str, Tensor]:
        """Each stream's logits."""
        if len(self.streams) == 1:
            features = (features,)
        elif isinstance(features, Tensor):
            raise InputError('The backbone has one stream. Name it in model.cls_head.streams too.')
        scores = {}
        for (name, layer), stream in zip(self.fc_cls.items(), features, strict=True):
            pooled = self.pool(stream)
            if (width := pooled.shape[-1]) != self.widths[name]:
                raise InputError(
                    f'The {name} stream gives {width} features, not {self.widths[name]}. '
                    'Set model.cls_head.in_channels and streams to match the backbone.'
                )
            scores[name] = layer(pooled).float()
        return scores

    def forward(self, x: Any, **kwargs: Any) -> Tensor:
        """Return logits whose softmax, or sigmoid for several labels, is the fused prediction."""
        streams = torch.stack(list(self.stream_scores(x).values()), -1)

        def log_of_mean(log_probabilities: Tensor) -> Tensor:
            return (log_probabilities + streams.new_tensor(self.shares).log()).logsumexp(-1)

        if is_multi_label(self):
            return log_of_mean(logsigmoid(streams)) - log_of_mean(logsigmoid(-streams))
        return log_of_mean(streams.log_softmax(1))

    def loss(self, feats: Any, data_samples: list, **kwargs: Any) -> dict[str, Tensor]:
        return {
            f'{key}_{name}': value
            for name, scores in self.stream_scores(feats).items()
            for key, value in self.loss_by_feat(scores, data_samples).items()
        }

    def predict(self, feats: Any, data_samples: list, **kwargs: Any) -> list:
        by_stream = []
        for name, scores in self.stream_scores(feats).items():
            averaged = self.average_clip(scores, num_segs=len(scores) // len(data_samples))
            if self.average_clips == 'score':
                averaged = probabilities(self, averaged)
            by_stream.append(averaged)
            for sample, score in zip(data_samples, averaged, strict=True):
                sample.set_field(score, f'{name}_score')
        streams = torch.stack(by_stream, -1)
        fused = (streams * streams.new_tensor(self.shares)).sum(-1)
        for sample, score in zip(data_samples, fused, strict=True):
            sample.set_pred_score(score)
            sample.set_pred_label(score.argmax(0, keepdim=True))
        return data_samples
