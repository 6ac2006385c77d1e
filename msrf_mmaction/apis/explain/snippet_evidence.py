"""Where the small recipe finds its evidence. Grad-CAM assumes average pooling, which it lacks."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core.errors import InputError
from .gradcam import as_heat


def evidence_map(
    model: Any, clip: Tensor, poses: Tensor | None, label: int, layer: str | None
) -> np.ndarray:
    """Return a heat map of each key frame of a (3, T, H, W) clip, for the class `label`.

    A place's evidence is how much the class's lead would fall, to first order, if the image
    model's features there were those of the clip's average place.
    """
    if layer is not None:
        raise InputError("This model is explained by its image model's output. Omit --layer.")
    head, device = model.cls_head, model.cls_head.mean.device
    with torch.no_grad():
        features = model.backbone(clip[None].to(device))
    maps = features.feature_maps.requires_grad_()
    with torch.enable_grad():
        statistics = head.pool(features, None if poses is None else poses[None].to(device))
        # Hold the head's scaling fixed. It brings each statistic to length 1, which would cancel
        # the very evidence that makes the statistic long.
        centred = statistics - head.mean
        scaling = (head.standardise(statistics) / centred).nan_to_num(0, 0, 0).detach()
        logits = head.fc_cls(centred * scaling)[0]
        lead = logits[label] - logits.mean()
        (gradient,) = torch.autograd.grad(lead, maps)
    evidence = (gradient * (maps.detach() - maps.detach().mean((1, 3, 4), keepdim=True))).sum(2)[0]
    return as_heat([evidence], (len(evidence), *clip.shape[2:]))
