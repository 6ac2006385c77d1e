"""One stream of the two-stream paper: seven dilated 3x3x3 convolutions and five max-pools."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.runner import CheckpointLoader
from torch import Tensor, nn

from ..core.errors import InputError
from ..core.state_dicts import check_shapes, weights_in
from ..ops.cpu import convolution
from ..ops.cpu.pooling import max_pool
from ..ops.layout import channels_first
from .fused_layers import is_watched, run_layer

_POOL_AFTER = {1: (1, 2, 2), 2: (1, 2, 2), 3: (2, 2, 2), 5: (2, 2, 2), 7: (2, 2, 2)}
_LAYERS = 7


@MODELS.register_module()
class Dilated3D(BaseModule):
    """Maps (N, 3, 16, 112, 112) to (N, 512, 2, 4, 4) by default, and takes any other size.

    Args:
        widths: The channels of `conv1` to `conv7`.
        dilations: One for all layers, or each layer's own as a number or (time, height, width).
            The last two layers see four frames, too few for a dilated tap to fall inside.
        norm_cfg: The normalisation after each convolution.
        pretrained: A checkpoint of such a stream, alone or as a model's only stream.
        fast: Use the fast path on a CPU.
    """

    def __init__(
        self,
        *,
        widths: Sequence[int] = (64, 128, 256, 512, 512, 512, 512),
        dilations: int | Sequence[int | Sequence[int]] = (2, 2, 2, 2, 2, (1, 2, 2), (1, 2, 2)),
        norm_cfg: dict | None = dict(type='BN3d'),  # noqa: B006  (never changed)
        pretrained: str | None = None,
        fast: bool = True,
    ) -> None:
        super().__init__()
        per_layer = [dilations] * _LAYERS if isinstance(dilations, int) else dilations
        if not len(widths) == len(per_layer) == _LAYERS:
            raise InputError(
                f'widths and dilations need {_LAYERS} entries, not {widths} and {dilations}.'
            )
        self.pretrained, self.fast = pretrained, fast
        self.stream_name = ''
        """Which stream to take from a two-stream checkpoint."""
        layers = zip((3, *widths), widths, per_layer, strict=False)
        for number, (channels, width, dilation) in enumerate(layers, start=1):
            reach = (dilation,) * 3 if isinstance(dilation, int) else tuple(dilation)
            layer = ConvModule(
                channels,
                width,
                3,
                padding=reach,
                dilation=reach,
                conv_cfg={'type': 'Conv3d'},
                norm_cfg=norm_cfg,
            )
            self.add_module(f'conv{number}', layer)
        self.pools = nn.ModuleDict(
            {
                f'conv{number}': nn.MaxPool3d(size, ceil_mode=True)
                for number, size in _POOL_AFTER.items()
            }
        )
        self.to(memory_format=torch.channels_last_3d)

    def init_weights(self) -> None:
        if not self.pretrained:
            return  # ConvModule has drawn Kaiming weights
        content = CheckpointLoader.load_checkpoint(self.pretrained, map_location='cpu')
        weights = weights_in(content, self.pretrained)
        prefixes = (f'backbone.{self.stream_name}.', 'backbone.', '')
        prefix = next(
            (prefix for prefix in prefixes if f'{prefix}conv1.conv.weight' in weights), None
        )
        if prefix is None:
            raise InputError(
                f'Cannot use {self.pretrained}. It holds no {self.stream_name or "such"} stream.'
            )
        part = {
            key.removeprefix(prefix): weights[key]
            for key in weights
            if key.startswith(f'{prefix}conv')
        }
        check_shapes(self.state_dict(), part, f'Cannot use {self.pretrained}. ')
        self.load_state_dict(part)

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last_3d)
        for name in (f'conv{number + 1}' for number in range(_LAYERS)):
            x = run_layer(getattr(self, name), x, fast=self.fast)
            if name in self.pools:
                x = self._pool(self.pools[name], x)
        return channels_first(x)

    def _pool(self, pool: Any, x: Tensor) -> Tensor:
        if self.fast and not is_watched(pool) and convolution.accepts(x):
            return max_pool(x, pool.kernel_size)
        return pool(x)
