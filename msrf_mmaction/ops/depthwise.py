"""A depthwise multi-scale convolution as one convolution with a larger, sparse kernel.

On a CPU a depthwise convolution is limited by memory, and oneDNN's fast kernels take no dilation.
So one 7x7 pass is faster than three dilated 3x3 passes, although it multiplies more.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from .definition import Geometry, convolve_once, scale_kernels

_MAX_REACH = 4
"""The largest scale to merge. The merged kernel grows with its square."""


def reach_of(geometry: Geometry) -> int:
    """How many taps the merged kernel has on each side of its centre."""
    return max(geometry.dilations) // math.gcd(*geometry.dilations)


def suits(x: Tensor, geometry: Geometry, in_channels: int) -> bool:
    return (
        x.is_cpu
        and geometry.groups == in_channels > 1
        and geometry.kernel[1:] == (3, 3)
        and len(geometry.dilations) > 1
        and reach_of(geometry) <= _MAX_REACH
    )


def convolve(x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> Tensor:
    """Compute the same output and gradients as `convolve_per_scale`."""
    step, reach = math.gcd(*geometry.dilations), reach_of(geometry)
    side = 2 * reach + 1
    merged = replace(geometry, kernel=(geometry.kernel[0], side, side))
    with torch.autocast('cpu', enabled=False):
        places = torch.eye(side, dtype=weight.dtype)
        parts = []
        for dilation, kernel in scale_kernels(weight, scale_weights, geometry):
            offset = dilation // step
            taps = places[[reach - offset, reach, reach + offset]]
            parts.append(taps.T @ kernel @ taps)
        kernel = torch.stack(parts).sum(0)
    if not (torch.is_grad_enabled() and (x.requires_grad or kernel.requires_grad)):
        return convolve_once(x, kernel, merged, step)
    # oneDNN's gradients are faster in this layout, and wrong in bfloat16 for maps smaller than the
    # kernel.
    exact = torch.promote_types(x.dtype, torch.float32)
    dtype = torch.get_autocast_dtype('cpu') if torch.is_autocast_enabled('cpu') else x.dtype
    with torch.autocast('cpu', enabled=False):
        x = x.to(exact).contiguous(memory_format=torch.channels_last_3d)
        return convolve_once(x, kernel.to(exact), merged, step).to(dtype)
