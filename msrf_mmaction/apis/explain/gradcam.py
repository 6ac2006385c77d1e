"""Grad-CAM on one clip. Stock `GradCAM` takes neither six channels nor one stream of two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from ...core.errors import InputError
from ...models.dilated3d import Dilated3D
from ...models.two_stream import TwoStreamDilated3D
from ...models.two_stream_head import TwoStreamHead


def grad_cam(activation: Tensor, gradient: Tensor, size: Sequence[int]) -> Tensor:
    """Map (C, t, h, w) to `size` (T, H, W), from 0 to 1 over the whole clip.

    As in MMAction2, each time step has its own channel weights.
    """
    weights = gradient.mean((2, 3), keepdim=True)
    heat = (weights * activation).sum(0).relu()
    heat = interpolate(heat[None, None], tuple(size), mode='trilinear')[0, 0]
    heat = heat - heat.min()
    return heat / heat.max().clamp(min=torch.finfo(heat.dtype).tiny)


def _layer_of(network: nn.Module, name: str | None) -> nn.Module:
    if name is None:
        return network.get_submodule('conv7') if isinstance(network, Dilated3D) else network
    try:
        return network.get_submodule(name.replace('/', '.').removeprefix('backbone.'))
    except AttributeError:
        known = dict.fromkeys(key.partition('.')[0] for key in network.state_dict())
        raise InputError(f'It has no layer {name!r}. Try one of {", ".join(known)}.') from None


def _as_clip(features: Tensor) -> Tensor:
    """(1, C, t, h, w), or the (t, C, h, w) of an image backbone, as (C, t, h, w)."""
    return (features[0] if features.dim() == 5 else features.transpose(0, 1)).detach().float()


def streams_of(model: Any) -> tuple[str, ...]:
    """The names of a model's streams; one empty name for a plain network."""
    has_streams = isinstance(model.backbone, TwoStreamDilated3D)
    return model.backbone.streams if has_streams else ('',)


def heat_map(model: Any, clip: Tensor, label: int, stream: str, layer: str | None) -> np.ndarray:
    """Where in an unnormalised (C, T, H, W) clip a stream finds evidence for a class."""
    target = _layer_of(model.backbone.get_submodule(stream), layer)
    seen: list[Tensor] = []

    def watch(_module: nn.Module, _inputs: Any, output: Any) -> Any:
        *others, last = output if isinstance(output, tuple) else (output,)
        # The graph starts here, so the layers before need no gradient and keep nothing for one.
        seen.append(last.detach().requires_grad_())
        torch.set_grad_enabled(True)
        copy = seen[-1].clone()  # later layers work in place
        return (*others, copy) if isinstance(output, tuple) else copy

    with target.register_forward_hook(watch), torch.no_grad():
        batch = model.data_preprocessor({'inputs': [clip[None]], 'data_samples': None})
        features, options = model.extract_feat(batch['inputs'], test_mode=True)
        if stream and isinstance(model.cls_head, TwoStreamHead):
            logits = model.cls_head.stream_scores(features)[stream]
        else:
            logits = model.cls_head(features, **options)
        score = logits[0, label]
    if not seen or seen[-1].dim() not in (4, 5):
        raise InputError(f'{layer or "Its backbone"} gives no feature map. Name another --layer.')
    (gradient,) = torch.autograd.grad(score, seen[-1])
    return grad_cam(_as_clip(seen[-1]), _as_clip(gradient), clip.shape[1:]).cpu().numpy()
