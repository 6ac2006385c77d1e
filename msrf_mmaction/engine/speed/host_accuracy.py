"""At every training step a stock head waits for the GPU, to compute its accuracy in NumPy."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models.heads import BaseHead
from torch import Tensor

from ...upstream.patching import around


def _accuracies(scores: Tensor, labels: Tensor, ranks: tuple[int, ...]) -> dict[str, Tensor]:
    best = scores.detach().topk(min(max(ranks, default=1), scores.shape[1])).indices
    hits = best == labels[:, None]
    return {f'top{k}_acc': hits[:, :k].any(1).float().mean() for k in ranks}


def _loss_on_device(
    stock: Callable[..., dict], head: Any, cls_scores: Any, data_samples: list
) -> dict:
    if isinstance(weights := getattr(head.loss_cls, 'class_weight', None), Tensor):
        head.loss_cls.class_weight = weights.to(cls_scores.device)  # or it is sent at every step
    labels = torch.cat([sample.gt_label.flatten() for sample in data_samples])
    if cls_scores.dim() != 2 or len(labels) != len(cls_scores):
        return stock(head, cls_scores, data_samples)  # soft labels, which get no accuracy
    labels = labels.to(cls_scores.device)
    logged = _accuracies(cls_scores, labels, head.topk)
    if spread := head.label_smooth_eps:
        labels = F.one_hot(labels, head.num_classes) * (1 - spread) + spread / head.num_classes
    loss = head.loss_cls(cls_scores, labels)
    return logged | (loss if isinstance(loss, dict) else {'loss_cls': loss})


def repair() -> None:
    around(BaseHead, 'loss_by_feat')(_loss_on_device)
