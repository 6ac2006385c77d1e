"""Gives multi-label heads a sigmoid. A stock head applies a softmax, so its classes compete."""

from typing import Any

import numpy as np
from mmaction.evaluation import AccMetric
from mmaction.models.heads import BaseHead
from mmaction.models.losses import BCELossWithLogits
from torch import Tensor

from .patching import Original, around


def is_multi_label(head: BaseHead) -> bool:
    # MMAction2 never reads a head's `multi_class`, so many configs set only the loss.
    return bool(head.multi_class) or isinstance(head.loss_cls, BCELossWithLogits)


def probabilities(head: BaseHead, logits: Tensor) -> Tensor:
    """Turn (..., classes) logits into each class's probability."""
    return logits.sigmoid() if is_multi_label(head) else logits.softmax(-1)


def _average_clips(stock: Original, head: Any, cls_scores: Tensor, num_segs: int = 1) -> Tensor:
    """Average sigmoids, not softmaxes, for a multi-label head."""
    if head.average_clips == 'prob' and is_multi_label(head):
        return cls_scores.sigmoid().unflatten(0, (-1, num_segs)).mean(1)
    return stock(head, cls_scores, num_segs)


def _loss_of_one_class(stock: Original, loss: Any, scores: Tensor, label: Tensor, **kw: Any) -> Any:
    """Restore the axis of classes, which a head squeezes away if there is only one class."""
    return stock(loss, scores, label.reshape_as(scores), **kw)


def _metrics_of_one_class(stock: Original, metric: Any, scores: list, labels: list) -> Any:
    """Keep the label of a one-class model a vector, as mean average precision needs."""
    if len(scores[0]) == 1 and 'mean_average_precision' in metric.metrics:
        labels = list(map(np.atleast_1d, labels))
    with np.errstate(invalid='ignore'):  # a class without clips gets NaN, and is then left out
        return stock(metric, scores, labels)


def repair() -> None:
    around(BaseHead, 'average_clip', _average_clips)
    around(BCELossWithLogits, '_forward', _loss_of_one_class)
    around(AccMetric, 'calculate', _metrics_of_one_class)
