"""An image model from timm, applied to each frame by itself."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmaction.registry import MODELS
from torch import Tensor, nn

from ...core.errors import InputError, short_message

DEFAULT_IMAGE_MODEL = 'vit_small_patch14_dinov2.lvd142m'


def _create(name: str, size: Sequence[int], **options: Any) -> Any:
    import timm  # slow to import, and only this recipe needs it

    # timm would fetch a name such as `hf-hub:...`, and a checkpoint's config must fetch nothing.
    if not (re.fullmatch(r'[\w.]+', name) and timm.is_model(name)):
        raise InputError(f'timm has no model called {name!r}. `timm.list_models()` lists them.')
    if re.match(r'(test_)?(vit|deit|eva|beit)', name):
        patch = int(found[1]) if (found := re.search(r'patch(\d+)', name)) else 16
        options['img_size'] = (size[1] // patch * patch, size[0] // patch * patch)
    return timm.create_model(name, num_classes=0, **options)


@MODELS.register_module()
class TimmEncoder(nn.Module):
    """Maps (N, 3, T, H, W) pixels from 0 to 255 to a summary and a feature map of each frame.

    Args:
        name: A vision transformer or a convolutional network, as timm names it.
        size: The width and height of the frames.
        pretrained: True for the published weights, or the path of a file that holds them. Only
            `init_weights` reads them, so a trained checkpoint needs no download.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str = DEFAULT_IMAGE_MODEL,
        size: Sequence[int] = (224, 168),
        pretrained: bool | str | None = True,
    ) -> None:
        super().__init__()
        self.name, self.size, self.pretrained = name, size, pretrained
        self.network = _create(name, size)
        self.channels: int = self.network.num_features
        for key in ('mean', 'std'):
            values = torch.tensor(self.network.pretrained_cfg[key])
            self.register_buffer(key, 255 * values[:, None, None])

    def init_weights(self) -> None:
        if not self.pretrained:
            return
        local = {'file': self.pretrained} if isinstance(self.pretrained, str) else None
        try:
            loaded = _create(self.name, self.size, pretrained=True, pretrained_cfg_overlay=local)
        except Exception as error:  # the hub's and timm's errors share no narrower base
            raise InputError(
                f'The weights of {self.name} could not be loaded: {short_message(error)} Without '
                'a network, give their file: --cfg-options model.backbone.encoder.pretrained=FILE.'
            ) from error
        self.network.load_state_dict(loaded.state_dict())

    def forward(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        """Return (N * T, C) and (N * T, C, h, w)."""
        frames = (clips.transpose(1, 2).flatten(0, 1) - self.mean) / self.std
        size = getattr(getattr(self.network, 'patch_embed', None), 'img_size', None)
        if size and tuple(size) != tuple(map(int, frames.shape[2:])):  # whole patches
            frames = F.interpolate(frames, size, mode='bilinear')
        # For one frame in bfloat16, as in detection, a CPU's plain attention is the faster one.
        is_plain = frames.is_cpu and torch.is_autocast_enabled('cpu') and len(frames) == 1
        for layer in self.network.modules():
            if hasattr(layer, 'fused_attn'):
                layer.fused_attn = not is_plain
        features = self.network.forward_features(frames)
        if features.dim() == 4:
            if getattr(self.network, 'output_fmt', None) == 'NHWC':  # as in Swin
                features = features.permute(0, 3, 1, 2)
            return features.mean((2, 3)), features
        prefix = self.network.num_prefix_tokens
        patches = features[:, prefix:].transpose(1, 2)
        summary = features[:, 0] if prefix else patches.mean(2)
        return summary, patches.reshape(-1, self.channels, *self.network.patch_embed.grid_size)
