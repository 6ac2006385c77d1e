"""Running a stock `ConvModule`, and the shortcut and ReLU after it, on the CPU fast path."""

from typing import Any

import torch
import torch.distributed as dist
from mmcv.cnn import Conv3d, ConvModule
from mmengine.model.utils import _BatchNormXd
from mmengine.utils.dl_utils.parrots_wrapper import SyncBatchNorm
from torch import Tensor, nn
from torch.nn.modules.module import _global_forward_hooks, _global_forward_pre_hooks

from ..ops import dispatch
from ..ops.cpu.memory import compute_dtype
from ..ops.definition import Geometry, Operands
from .multi_scale_conv import MultiScaleConv3d, is_plain

# Exact types: a subclass, a quantised or a parametrised layer may compute something else.
_CONVS = (MultiScaleConv3d, Conv3d, nn.Conv3d)
_NORMS = (nn.BatchNorm3d, nn.SyncBatchNorm, SyncBatchNorm, _BatchNormXd)


def run_layer(
    layer: ConvModule,
    x: Tensor,
    *,
    fast: bool,
    shortcut: Tensor | None = None,
    activation: nn.Module | None = None,
    inplace: bool = False,
) -> Tensor:
    """Return `layer(x)`, or `activation(layer(x) + shortcut)` for a block's last layer.

    With `inplace`, inference may write the result over `shortcut`.
    """
    if not (fast and _can_fuse(layer, x)):
        out = layer(x)
        return out if activation is None else activation(out + shortcut)
    if layer.with_activation:
        activation = layer.activate
    relu = type(activation) is nn.ReLU and not has_hooks(activation)
    out = _run_fused(layer.conv, layer.norm, x, shortcut, relu, inplace)
    return out if relu or activation is None else activation(out)


def has_hooks(module: nn.Module) -> bool:
    """Whether the module has hooks or a replaced `forward`, which fusing it would skip."""
    return 'forward' in vars(module) or bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or _global_forward_hooks
        or _global_forward_pre_hooks
    )


def _can_fuse(layer: ConvModule, x: Tensor) -> bool:
    return (
        type(layer) is ConvModule
        and type(layer.conv) in _CONVS
        and dispatch.uses_cpu_kernels(x, layer.conv.weight)
        and is_plain(layer.conv)
        and type(layer.norm) in _NORMS
        and layer.norm.affine
        and layer.norm.track_running_stats
        and not any(map(has_hooks, (layer, layer.conv, layer.norm)))
    )


def _run_fused(
    conv: Any, norm: Any, x: Tensor, shortcut: Tensor | None, relu: bool, inplace: bool
) -> Tensor:
    # Imported only now that they are checked, because importing the kernels can fail.
    from ..ops.cpu import convolution
    from ..ops.cpu.batch_norm import FusedBatchNorm, Statistics, batch_statistics, fold_norm

    if isinstance(conv, MultiScaleConv3d):
        operands = Operands(x, conv.weight, conv.scale_weights, conv.geometry)
    else:
        geometry = Geometry(conv.kernel_size, conv.stride, conv.dilation[1:2], conv.dilation[0])
        operands = Operands(x, conv.weight, None, geometry)
    if shortcut is not None:
        shape = operands.output_shape
        inplace &= shortcut.shape == shape
        shortcut = shortcut.to(compute_dtype(x)).expand(shape)
        shortcut = shortcut.contiguous(memory_format=torch.channels_last_3d)

    statistics = Statistics(norm.running_mean, norm.running_var)
    inputs = (*operands[:3], norm.weight, norm.bias, shortcut)
    needs_grad = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs)
    if not (norm.training or needs_grad):
        # BatchNorm is applied to each output tile. Folding it into a copy of the weights would go
        # stale when the weights change.
        affine = fold_norm(norm.weight, norm.bias, statistics, norm.eps, shortcut, relu)
        return convolution.infer(operands, affine, out=shortcut if inplace else None)
    y = convolution.convolve(*operands)
    if norm.training:
        is_shared = isinstance(norm, nn.SyncBatchNorm) and dist.is_initialized()
        group = (norm.process_group or dist.group.WORLD) if is_shared else None
        statistics = batch_statistics(y, group)
        _update_running_statistics(norm, statistics, y.shape)
    return FusedBatchNorm.apply(y, norm.weight, norm.bias, statistics, norm.eps, shortcut, relu)


@torch.no_grad()
def _update_running_statistics(norm: Any, batch: Any, shape: torch.Size) -> None:
    """Add the batch's `Statistics` to the running ones, as torch does."""
    if batch.samples < 2:
        raise ValueError(f'BatchNorm needs more than 1 value per channel to train, not {shape}.')
    norm.num_batches_tracked += 1
    rate = 1 / int(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
    unbiased = batch.variance * (batch.samples / (batch.samples - 1))
    norm.running_mean.lerp_(batch.mean.to(norm.running_mean.dtype), rate)
    norm.running_var.lerp_(unbiased.to(norm.running_var.dtype), rate)
