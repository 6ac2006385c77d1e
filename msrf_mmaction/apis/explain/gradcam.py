"""Grad-CAM on one clip. MMAction2's `GradCAM` cannot handle two-stream models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmaction.models import Recognizer2D, ResNet3dSlowFast
from torch import Tensor, nn
from torch.nn.functional import interpolate

from ...core.errors import InputError
from ...models.dilated3d import Dilated3D
from ...models.two_stream_head import TwoStreamHead


def as_heat(maps: Sequence[Tensor], size: Sequence[int]) -> np.ndarray:
    """Add (t, h, w) maps of evidence at `size` (T, H, W), and scale the sum from 0 to 1."""
    heat = torch.zeros(*size)
    for part in maps:
        heat += interpolate(part.cpu().relu()[None, None], tuple(size), mode='trilinear')[0, 0]
    heat = heat - heat.min()
    return (heat / heat.max().clamp(min=torch.finfo(heat.dtype).tiny)).numpy()


def grad_cam(activation: Tensor, gradient: Tensor) -> Tensor:
    """Turn a (C, t, h, w) feature map into (t, h, w) evidence, whatever the map's resolution.

    As in MMAction2, each time step has its own channel weights.
    """
    weights = gradient.sum((2, 3), keepdim=True) * gradient.shape[1]
    return (weights * activation).sum(0)


def _find_layer(network: nn.Module, name: str | None) -> nn.Module:
    if name is None:
        return network.get_submodule('conv7') if isinstance(network, Dilated3D) else network
    try:
        return network.get_submodule(name.replace('/', '.').removeprefix('backbone.'))
    except AttributeError:
        known = dict.fromkeys(key.partition('.')[0] for key in network.state_dict())
        raise InputError(f'No layer is named {name!r}. Try one of {", ".join(known)}.') from None


def _as_clip(features: Tensor) -> Tensor:
    """Reshape (1, C, t, h, w) features, or an image backbone's (t, C, h, w), to (C, t, h, w)."""
    return (features[0] if features.dim() == 5 else features.transpose(0, 1)).detach().float()


def heat_map(model: Any, clip: Tensor, label: int, stream: str, layer: str | None) -> np.ndarray:
    """Return one stream's Grad-CAM for the class `label` on an unnormalised (C, T, H, W) clip."""
    target = _find_layer(model.backbone.get_submodule(stream), layer)
    # SlowFast's classifier reads both of its outputs. Other tuples hold one stage after another.
    count = 2 if isinstance(target, ResNet3dSlowFast) else 1
    maps: list[Tensor] = []

    def capture(_module: nn.Module, _inputs: Any, output: Any) -> Any:
        parts = output if isinstance(output, tuple) else (output,)
        # Start the autograd graph here, so that earlier layers need not save their activations.
        maps[:] = [part.detach().requires_grad_() for part in parts[-count:]]
        torch.set_grad_enabled(True)
        copies = [part.clone() for part in maps]  # later layers work in place
        return (*parts[:-count], *copies) if isinstance(output, tuple) else copies[0]

    inputs = clip.transpose(0, 1) if isinstance(model, Recognizer2D) else clip[None]
    with target.register_forward_hook(capture), torch.no_grad():
        batch = model.data_preprocessor({'inputs': [inputs], 'data_samples': None})
        features, options = model.extract_feat(batch['inputs'], test_mode=True)
        if stream and isinstance(model.cls_head, TwoStreamHead):
            logits = model.cls_head.stream_scores(features)[stream]
        else:
            logits = model.cls_head(features, **options)
        score = logits[0, label]
    if not maps or maps[0].dim() not in (4, 5):
        raise InputError(f'{layer or "The backbone"} gives no feature map. Try another --layer.')
    pairs = zip(maps, torch.autograd.grad(score, maps), strict=True)
    return as_heat([grad_cam(*map(_as_clip, pair)) for pair in pairs], clip.shape[1:])
