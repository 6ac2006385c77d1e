"""Turning a ridge regression's scores into logits whose probabilities can be trusted."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_USUAL_SCALE = 8.0  # what few samples are pulled towards


class Calibration(NamedTuple):
    scale: Tensor
    bias: Tensor

    def logits(self, scores: Tensor) -> Tensor:
        return self.scale * scores + self.bias


def calibrate(scores: Tensor, targets: Tensor, *, multi_label: bool) -> Calibration:
    """Fit one scale, and a bias for each class, to (samples, classes) out-of-fold scores.

    A sample weighs as the inverse square root of its class's size. A rare class is then still
    predicted, without being taken for as common as the others.
    """
    counts = targets.sum(0)
    others = len(targets) - counts
    # As in Platt's scaling, soft targets keep a set without mistakes from giving certainty.
    softness = 1 / (len(targets) + 2)
    if multi_label:
        rarity = ((others + 1) / (counts + 1)).sqrt()
        weights = 1 + targets * (rarity - 1)
        soft = targets * (1 - 2 * softness) + softness
    else:
        weights = targets @ (counts + 1).rsqrt()
        soft = targets * (1 - softness) + softness / targets.shape[1]
    weights = weights / weights.mean()
    log_scale, bias = torch.zeros(()), torch.zeros(targets.shape[1])
    optimizer = torch.optim.LBFGS(
        [log_scale.requires_grad_(), bias.requires_grad_()], line_search_fn='strong_wolfe'
    )

    def current() -> Calibration:
        scale = _USUAL_SCALE * log_scale.exp()
        return Calibration(scale, bias - scale / 2)  # the targets were 0 and 1

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = current().logits(scores)
        if multi_label:
            misfit = F.binary_cross_entropy_with_logits(logits, soft, reduction='none')
        else:
            misfit = F.cross_entropy(logits, soft, reduction='none')
        prior = log_scale.square() + bias.square().sum() / 4
        total = ((weights * misfit).sum() + prior / 2) / len(targets)
        total.backward()
        return total

    with torch.enable_grad():
        optimizer.step(loss)
    return Calibration(*(part.detach() for part in current()))
