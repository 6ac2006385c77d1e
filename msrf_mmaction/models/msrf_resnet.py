"""MSRFNet's backbone."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from mmaction.models.backbones import ResNet3dSlowOnly
from mmaction.registry import MODELS
from torch import Tensor, nn

from ..errors import InputError
from ..ops.cpu import convolution
from ..upstream.patching import replaced
from .blocks import MSRFBasicBlock, MSRFBottleneck
from .fused_layers import is_watched, run_layer
from .multi_scale_conv import FUSIONS, MultiScaleConv3d
from .pretrained import load_pretrained


def _checked_scales(scales: Any) -> tuple[int, ...]:
    listed = list(scales) if isinstance(scales, Sequence) else [scales]
    are_positive = all(type(scale) is int and scale > 0 for scale in listed)
    if not listed or not are_positive or len(set(listed)) < len(listed):
        raise InputError(f'scales must be distinct positive integers, like (1, 2, 3), not {scales!r}.')
    return tuple(sorted(listed))


@MODELS.register_module()
class MSRFP3DResNet(ResNet3dSlowOnly):
    """`ResNet3dSlowOnly` in which each block's `conv2` applies its kernel at several dilations.

    Args:
        scales: The dilations, multiplied by each stage's own `dilations`. (1,) is the baseline.
        fusion: 'sum' adds the scales, as in the paper. 'learned' weighs each scale and channel.
        fast: Use the fast path on a CPU. Without it, only torch's own operators run.
        **kwargs: Any argument of `ResNet3dSlowOnly`.
    """

    arch_settings: ClassVar = {
        depth: (MSRFBasicBlock if block.expansion == 1 else MSRFBottleneck, stages)
        for depth, (block, stages) in ResNet3dSlowOnly.arch_settings.items()
    }

    def __init__(self, scales: int | Sequence[int] = (1, 2, 3), fusion: str = 'learned', *, fast: bool = True, **kwargs: Any) -> None:
        if fusion not in FUSIONS:
            raise InputError(f"fusion must be 'learned' or 'sum', not {fusion!r}.")
        super().__init__(**kwargs)
        if not isinstance(self.conv1.conv, nn.Conv3d):
            raise InputError(f'MSRFP3DResNet needs Conv3d layers, not conv_cfg={self.conv_cfg}.')
        self.scales, self.fusion, self.fast = _checked_scales(scales), fusion, fast
        for stage in self.res_layers:
            for block in getattr(self, stage):
                block.fast = fast
                block.conv2.conv = MultiScaleConv3d(block.conv2.conv, self.scales, fusion, fast)
        # Stored so, a kernel is the matrix that the CPU path needs, and what cuDNN prefers.
        self.to(memory_format=torch.channels_last_3d)
        # Optimisers and DDP are built before the first `train()`, and must know what is frozen.
        self._freeze_stages()

    def init_weights(self, pretrained: str | None = None) -> None:
        """Start from `pretrained` or `init_cfg`'s checkpoint, 2D or 3D, or else from scratch."""
        source, prefix = pretrained or self.pretrained, None
        if not source and self.init_cfg and self.init_cfg['type'] == 'Pretrained':
            source, prefix = self.init_cfg['checkpoint'], self.init_cfg.get('prefix')
        if source:
            load_pretrained(self, source, prefix)
        else:
            super().init_weights()

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        x = run_layer(self.conv1, x.contiguous(memory_format=torch.channels_last_3d), fast=self.fast)
        if self.with_pool1:
            x = self.maxpool(x)
        outputs = []
        for index, stage in enumerate(self.res_layers):
            x = getattr(self, stage)(x)
            if index == 0 and self.with_pool2:
                x = self.pool2(x)
            if index in self.out_indices:
                outputs.append(x.contiguous())  # necks and heads call `view`
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def train(self, mode: bool = True) -> 'MSRFP3DResNet':
        super().train(mode)
        return self
