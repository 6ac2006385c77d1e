"""Grad-CAM on one clip. MMAction2's `GradCAM` cannot handle two-stream models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from ...core.errors import InputError
from ...models.dilated3d import Dilated3D
from ...models.two_stream_head import TwoStreamHead


def grad_cam(activation: Tensor, gradient: Tensor, size: Sequence[int]) -> Tensor:
    """Turn a (C, t, h, w) feature map into a heat map of `size` (T, H, W), scaled from 0 to 1.

    As in MMAction2, each time step has its own channel weights.
    """
    weights = gradient.mean((2, 3), keepdim=True)
    heat = (weights * activation).sum(0).relu()
    heat = interpolate(heat[None, None], tuple(size), mode='trilinear')[0, 0]
    heat = heat - heat.min()
    return heat / heat.max().clamp(min=torch.finfo(heat.dtype).tiny)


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
    outputs: list[Tensor] = []

    def capture(_module: nn.Module, _inputs: Any, output: Any) -> Any:
        *others, last = output if isinstance(output, tuple) else (output,)
        # Start the autograd graph here, so that earlier layers need not save their activations.
        outputs.append(last.detach().requires_grad_())
        torch.set_grad_enabled(True)
        copy = outputs[-1].clone()  # later layers work in place
        return (*others, copy) if isinstance(output, tuple) else copy

    with target.register_forward_hook(capture), torch.no_grad():
        batch = model.data_preprocessor({'inputs': [clip[None]], 'data_samples': None})
        features, options = model.extract_feat(batch['inputs'], test_mode=True)
        if stream and isinstance(model.cls_head, TwoStreamHead):
            logits = model.cls_head.stream_scores(features)[stream]
        else:
            logits = model.cls_head(features, **options)
        score = logits[0, label]
    if not outputs or outputs[-1].dim() not in (4, 5):
        raise InputError(f'{layer or "The backbone"} gives no feature map. Try another --layer.')
    (gradient,) = torch.autograd.grad(score, outputs[-1])
    return grad_cam(_as_clip(outputs[-1]), _as_clip(gradient), clip.shape[1:]).cpu().numpy()
