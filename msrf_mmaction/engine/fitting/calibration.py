"""Turning a ridge regression's scores into logits whose probabilities can be trusted."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...models.snippets.head import multi_label_logits

_USUAL_SCALE = 8.0  # what few samples are pulled towards


class Calibration(NamedTuple):
    scale: Tensor
    bias: Tensor
    exclusivity: Tensor | None
    """Only for several labels, where the last column of the scores is for "none of them"."""

    def logits(self, scores: Tensor) -> Tensor:
        logits = self.scale * scores + self.bias
        return logits if self.exclusivity is None else multi_label_logits(logits, self.exclusivity)


def calibrate(scores: Tensor, targets: Tensor, *, multi_label: bool) -> Calibration:
    """Fit one scale, and a bias for each class, to (samples, classes) out-of-fold scores.

    A sample weighs as the inverse square root of its class's size. A rare class is then still
    predicted, without being taken for as common as the others.
    """
    targets = targets[:, :-1] if multi_label else targets
    counts = targets.sum(0)
    # As in Platt's scaling, soft targets keep a set without mistakes from giving certainty.
    softness = 1 / (len(targets) + 2)
    if multi_label:
        rarity = ((counts.max() + 1) / (counts + 1)).sqrt()
        weights = 1 + targets * (rarity - 1)
        soft = targets * (1 - 2 * softness) + softness
    else:
        weights = targets @ (counts + 1).rsqrt()
        soft = targets * (1 - softness) + softness / targets.shape[1]
    weights = weights / weights.mean()
    log_scale, competition, bias = (
        torch.zeros(shape, requires_grad=True) for shape in ((), (), scores.shape[1:])
    )
    optimizer = torch.optim.LBFGS(
        [log_scale, competition, bias], max_iter=30, line_search_fn='strong_wolfe'
    )

    def current() -> Calibration:
        scale = _USUAL_SCALE * log_scale.exp()
        exclusivity = competition.sigmoid() if multi_label else None
        return Calibration(scale, bias - scale / 2, exclusivity)  # the targets were 0 and 1

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = current().logits(scores)
        if multi_label:
            misfit = F.binary_cross_entropy_with_logits(logits, soft, reduction='none')
        else:
            misfit = F.cross_entropy(logits, soft, reduction='none')
        prior = log_scale.square() + (bias.square().sum() + competition.square()) / 4
        total = ((weights * misfit).sum() + prior / 2) / len(targets)
        total.backward()
        return total

    with torch.enable_grad():
        optimizer.step(loss)
    with torch.no_grad():
        return current()
