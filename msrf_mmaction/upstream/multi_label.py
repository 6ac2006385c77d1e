"""Gives multi-label heads a sigmoid. A stock head applies a softmax, so its classes compete."""

from typing import Any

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


def repair() -> None:
    around(BaseHead, 'average_clip', _average_clips)
