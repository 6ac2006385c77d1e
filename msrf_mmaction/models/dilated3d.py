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
from ..core.state_dicts import check_shapes, weights_in, without_prefix
from ..ops import dispatch
from ..ops.layout import channels_first
from .fused_layers import has_hooks, run_layer

_POOL_AFTER = {1: (1, 2, 2), 2: (1, 2, 2), 3: (2, 2, 2), 5: (2, 2, 2), 7: (2, 2, 2)}
_LAYERS = 7


@MODELS.register_module()
class Dilated3D(BaseModule):
    """Maps (N, 3, 16, 112, 112) to (N, 512, 2, 4, 4) by default, and takes any other size.

    Args:
        widths: The channels of `conv1` to `conv7`.
        dilations: One for all layers, or each layer's own as a number or (time, height, width).
            The last two layers see only four frames, so by default they are not dilated in time.
        norm_cfg: The normalisation after each convolution.
        pretrained: A checkpoint of this backbone, or of a model that contains it.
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
        layer_types: dict[str, Any] = {'conv_cfg': {'type': 'Conv3d'}, 'norm_cfg': norm_cfg}
        layers = zip((3, *widths), widths, per_layer, strict=False)
        for number, (channels, width, dilation) in enumerate(layers, start=1):
            steps = (dilation,) * 3 if isinstance(dilation, int) else tuple(dilation)
            layer = ConvModule(channels, width, 3, padding=steps, dilation=steps, **layer_types)
            self.add_module(f'conv{number}', layer)
        pools = {f'conv{n}': nn.MaxPool3d(size, ceil_mode=True) for n, size in _POOL_AFTER.items()}
        self.pools = nn.ModuleDict(pools)
        self.to(memory_format=torch.channels_last_3d)

    def init_weights(self) -> None:
        if not self.pretrained:
            return  # ConvModule has already applied Kaiming initialisation
        content = CheckpointLoader.load_checkpoint(self.pretrained, map_location='cpu')
        weights = weights_in(content, self.pretrained)
        preamble = f'Cannot use {self.pretrained}. '
        for prefix in (f'backbone.{self.stream_name}.', 'backbone.', ''):
            if f'{prefix}conv1.conv.weight' in weights:
                part = without_prefix(weights, prefix, only='conv')
                check_shapes(self.state_dict(), part, preamble)
                self.load_state_dict(part)
                return
        raise InputError(f'{preamble}It holds no {self.stream_name or "Dilated3D"} stream.')

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last_3d)
        for name in (f'conv{number + 1}' for number in range(_LAYERS)):
            x = run_layer(getattr(self, name), x, fast=self.fast)
            if name in self.pools:
                pool: Any = self.pools[name]
                if self.fast and not has_hooks(pool) and dispatch.uses_cpu_kernels(x):
                    from ..ops.cpu.pooling import max_pool  # only once the kernels are checked

                    x = max_pool(x, pool.kernel_size)
                else:
                    x = pool(x)
        return channels_first(x)
