"""MSRFNet's backbone."""

import inspect
import re
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from mmaction.models.backbones import ResNet3d, ResNet3dSlowOnly
from mmaction.models.backbones.resnet3d_slowfast import ResNet3dPathway
from mmaction.registry import MODELS
from mmengine.runner import load_checkpoint
from torch import Tensor, nn

from ..core.errors import InputError
from ..ops import dispatch
from ..ops.cpu.memory import tiles
from ..ops.layout import channels_first
from .blocks import FusedBlock, MSRFBasicBlock, MSRFBottleneck
from .fused_layers import has_hooks, run_layer
from .multi_scale_conv import MultiScaleConv3d, checked_scales

_STOCK_ARGUMENTS = {
    name
    for kind in (ResNet3dSlowOnly, ResNet3dPathway, ResNet3d)
    for name in inspect.signature(kind).parameters
}


def _wrong_use(problem: str) -> InputError:
    return InputError(
        f'MSRFP3DResNet {problem}. It is a SlowOnly or I3D network. To add scales to another '
        "backbone, use backbone=dict(type='MultiScale', base=...), with its stock type as base."
    )


@MODELS.register_module()
class MSRFP3DResNet(ResNet3dSlowOnly):
    """`ResNet3dSlowOnly` in which each block's `conv2` applies its kernel at several dilations.

    Args:
        scales: The dilations, multiplied by each stage's own `dilations`. (1,) is the baseline.
        fusion: 'sum' adds the scales, as in the paper. 'learned' weighs each scale and channel.
        fast: Use the fast paths. Without them, only torch's own operators run.
        triton: Ignored. Configs stored in checkpoints may hold it.
        **kwargs: Any argument of `ResNet3dSlowOnly`.
    """

    arch_settings: ClassVar = {
        depth: (MSRFBasicBlock if block.expansion == 1 else MSRFBottleneck, stages)
        for depth, (block, stages) in ResNet3dSlowOnly.arch_settings.items()
    }

    def __init__(
        self,
        scales: int | Sequence[int] = (1, 2, 3),
        fusion: str = 'learned',
        *,
        fast: bool = True,
        triton: bool = False,
        **kwargs: Any,
    ) -> None:
        scales = checked_scales(scales, fusion)
        if unknown := kwargs.keys() - _STOCK_ARGUMENTS:
            raise _wrong_use(f'has no argument {", ".join(sorted(unknown))}')
        super().__init__(**kwargs)
        if not isinstance(self.conv1.conv, nn.Conv3d) or self.conv1.conv.padding_mode != 'zeros':
            raise _wrong_use(f'needs zero-padded Conv3d layers, not conv_cfg={self.conv_cfg}')
        self.scales, self.fusion, self.fast = scales, fusion, fast
        for stage in self.res_layers:
            for block in getattr(self, stage):
                block.fast = fast
                block.conv2.conv = MultiScaleConv3d(block.conv2.conv, scales, fusion, fast)
        # In this layout the CPU path can use a weight without copying it, and cuDNN is faster.
        self.to(memory_format=torch.channels_last_3d)
        # Optimisers and DDP are built before the first `train()`, and must know what is frozen.
        self._freeze_stages()

    def init_weights(self, pretrained: str | None = None) -> None:
        """Start from `pretrained` or `init_cfg`'s checkpoint, 2D or 3D, or else from scratch."""
        source, prefixes = pretrained or self.pretrained, ['module']
        for step in self.init_cfg if isinstance(self.init_cfg, list) else [self.init_cfg]:
            if not source and step and step['type'] == 'Pretrained':
                source, prefixes = step['checkpoint'], ['module', step.get('prefix') or 'backbone']
        if not source:
            return super().init_weights()
        strip = [(rf'^{re.escape(prefix.rstrip("."))}\.', '') for prefix in prefixes]
        load_checkpoint(self, source, map_location='cpu', revise_keys=strip)

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        if x.dim() != 5:
            raise _wrong_use('takes (N, C, T, H, W) clips, so it does not fit a Recognizer2D')
        inplace = self._can_run_inplace(x)
        x = x.contiguous(memory_format=torch.channels_last_3d)
        if inplace:  # the stem's output is the largest tensor, so pool it while it is in the cache
            x = torch.cat([self._stem(x[clips]) for clips in tiles(len(x), 4 * x[0].nbytes)])
        else:
            x = self._stem(x)
        outputs = []
        for index, name in enumerate(self.res_layers):
            stage = getattr(self, name)
            if inplace:
                for block in stage:
                    x = block(x, inplace=True)
            else:
                x = stage(x)
            if index == 0 and self.with_pool2:
                x = self.pool2(x)
            if index in self.out_indices:
                outputs.append(channels_first(x))  # a copy: the next stage may write over `x`
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _stem(self, x: Tensor) -> Tensor:
        x = run_layer(self.conv1, x, fast=self.fast)
        return self.maxpool(x) if self.with_pool1 else x

    def _can_run_inplace(self, x: Tensor) -> bool:
        """Whether this is fast-path inference with no hooks, so activations can be reused."""
        if not (self.fast and dispatch.uses_cpu_kernels(x)) or torch.is_grad_enabled():
            return False
        blocks = (block for name in self.res_layers for block in getattr(self, name))
        modules = (module for child in self.children() for module in child.modules())
        return all(isinstance(block, FusedBlock) for block in blocks) and not any(
            module.training or has_hooks(module) for module in modules
        )

    def train(self, mode: bool = True) -> 'MSRFP3DResNet':
        super().train(mode)
        return self
