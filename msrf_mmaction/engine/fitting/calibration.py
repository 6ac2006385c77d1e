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

    The biases mostly follow the classes' sizes, because free ones would fit the folds' noise.
    A sample weighs as the inverse square root of its class's size. A rare class is then still
    predicted, without being taken for as common as the others.
    """
    log_sizes = (targets.sum(0) + 1).log()
    targets = targets[:, :-1] if multi_label else targets
    counts, can_overlap = targets.sum(0), bool(targets.sum(1).max() > 1)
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
    # Each starts at zero, and is held near it by a standard normal prior.
    parameters = torch.zeros(4 + scores.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([parameters], max_iter=30, line_search_fn='strong_wolfe')

    def current() -> Calibration:
        (log_scale, competition, offset, by_size), own = parameters[:4], parameters[4:]
        bias = 2 * offset + by_size * (log_sizes - log_sizes.mean()) + 0.15 * own
        scale = _USUAL_SCALE * log_scale.exp()
        exclusivity = (2 * competition).sigmoid() if can_overlap else torch.ones(())
        bias = bias - scale / 2  # the targets were 0 and 1
        return Calibration(scale, bias, exclusivity if multi_label else None)

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = current().logits(scores)
        if multi_label:
            misfit = F.binary_cross_entropy_with_logits(logits, soft, reduction='none')
        else:
            misfit = F.cross_entropy(logits, soft, reduction='none')
        total = ((weights * misfit).sum() + parameters.square().sum() / 2) / len(targets)
        total.backward()
        return total

    with torch.enable_grad():
        optimizer.step(loss)
    with torch.no_grad():
        return current()
