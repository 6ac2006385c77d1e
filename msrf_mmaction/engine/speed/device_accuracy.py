"""Computes training accuracy on the device. A stock head uses NumPy, and so waits for the GPU."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models.heads import BaseHead
from torch import Tensor, nn


def _loss_by_feat(head: Any, cls_scores: Any, data_samples: list) -> dict:
    if isinstance(weights := getattr(head.loss_cls, 'class_weight', None), Tensor):
        head.loss_cls.class_weight = weights.to(cls_scores.device)  # or every step copies it
    labels = torch.cat([sample.gt_label.flatten() for sample in data_samples])
    if cls_scores.dim() != 2 or len(labels) != len(cls_scores):
        return BaseHead.loss_by_feat(head, cls_scores, data_samples)  # soft labels: no accuracy
    labels = labels.to(cls_scores.device)
    best = cls_scores.detach().topk(min(max(head.topk, default=1), cls_scores.shape[1])).indices
    hits = best == labels[:, None]
    accuracies = {f'top{k}_acc': hits[:, :k].any(1).float().mean() for k in head.topk}
    if eps := head.label_smooth_eps:
        labels = F.one_hot(labels, head.num_classes) * (1 - eps) + eps / head.num_classes
    loss = head.loss_cls(cls_scores, labels)
    return accuracies | (loss if isinstance(loss, dict) else {'loss_cls': loss})


def keep_accuracy_on_device(model: nn.Module) -> None:
    """Change only this model's heads, and only those that use the stock loss."""
    for head in model.modules():
        if isinstance(head, BaseHead) and type(head).loss_by_feat is BaseHead.loss_by_feat:
            head.loss_by_feat = partial(_loss_by_feat, head)
