"""MMAction2's residual blocks, with their layers run through `run_layer`."""

from typing import Any

from mmaction.models.backbones.resnet3d import BasicBlock3d, Bottleneck3d
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .fused_layers import run_layer


class FusedBlock(nn.Module):
    layer_names: tuple[str, ...]
    fast = True
    downsample: Any
    relu: Any
    non_local_block: Any

    def forward(self, x: Tensor, *, inplace: bool = False) -> Tensor:
        """With `inplace`, the block may overwrite `x`, so the caller must not use `x` again."""
        if self.with_cp and x.requires_grad:
            out = checkpoint(self._residual, x, use_reentrant=False)
        else:
            out = self._residual(x, inplace)
        return self.non_local_block(out) if self.non_local else out

    def _residual(self, x: Tensor, inplace: bool = False) -> Tensor:
        *inner, last = (getattr(self, name) for name in self.layer_names)
        out = x
        for layer in inner:
            out = run_layer(layer, out, fast=self.fast)
        shortcut = x if self.downsample is None else run_layer(self.downsample, x, fast=self.fast)
        return run_layer(
            last, out, fast=self.fast, shortcut=shortcut, activation=self.relu, inplace=inplace
        )


class MSRFBasicBlock(FusedBlock, BasicBlock3d):
    layer_names = ('conv1', 'conv2')


class MSRFBottleneck(FusedBlock, Bottleneck3d):
    layer_names = ('conv1', 'conv2', 'conv3')
