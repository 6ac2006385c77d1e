"""The Triton convolution as torch operators, for autograd, autocast and `torch.compile`."""

import math
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from ..definition import Geometry, Operands

_DEVICE_TYPE = 'cuda'
_DTYPES = (torch.float32, torch.bfloat16, torch.float16)
_CHANNELS_LAST = torch.channels_last_3d
_INT32_OFFSETS_BELOW = 2**30
"""Smaller tensors use 32-bit offsets. Half of the range is left for adding a tap's shift."""


def unavailable_reason(device: torch.device | None = None) -> str | None:
    """Why the kernel cannot run on this machine, if it cannot."""
    if not torch.cuda.is_available() or torch.version.hip:
        return 'there is no NVIDIA GPU'
    if torch.cuda.get_device_capability(device) < (8, 0):
        return 'the GPU is older than compute capability 8.0'
    return None if find_spec('triton') else 'Triton is not installed'


def accepts(x: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    """Whether the kernel supports these inputs. Invalid ones go to torch, which reports them."""
    return (
        x.device.type == _DEVICE_TYPE
        and geometry.kernel[1:] == (3, 3)
        and x.shape[1] == weight.shape[1]
        and x.device == weight.device
        and x.dtype in _DTYPES
        and weight.dtype in _DTYPES
    )


def allows_tf32() -> bool:
    # From torch 2.9, reading `allow_tf32` raises once the newer switches have been set.
    if convolutions := getattr(torch.backends.cudnn, 'conv', None):
        return convolutions.fp32_precision == 'tf32'
    return torch.backends.cudnn.allow_tf32


def needs_64_bits(shape: tuple[int, ...], out_channels: int, geometry: Geometry) -> bool:
    """Whether offsets into the input of this shape, its fold or the output need 64 bits."""
    pixels = shape[0] * math.prod(geometry.output_size(shape[2:]))
    columns = max(shape[1], out_channels) * math.prod(geometry.kernel)
    return max(math.prod(shape), pixels * columns) >= _INT32_OFFSETS_BELOW


def convolve(x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> Tensor:
    """Compute the same output and gradients as `convolve_per_scale`.

    Autocast decides only the dtype of `x`. The operator casts the weight itself, so that the
    gradients of float32 parameters are never rounded to 16 bits.
    """
    if torch.is_autocast_enabled(x.device.type):
        x = x.to(torch.get_autocast_dtype(x.device.type))
    x = x.contiguous(memory_format=_CHANNELS_LAST)
    stride, dilations = list(geometry.stride), list(geometry.dilations)
    return _convolve(x, weight, scale_weights, stride, dilations, geometry.time_dilation)


def _operands(x: Tensor, weight: Tensor, scale_weights: Tensor | None, *settings: Any) -> Operands:
    """Rebuild the geometry, which a torch operator can only receive as lists and numbers."""
    stride, dilations, time_dilation = settings
    kernel: Any = tuple(weight.shape[2:])
    geometry = Geometry(kernel, tuple(stride), tuple(dilations), time_dilation)
    return Operands(x, weight, scale_weights, geometry)


def _new_output(x: Tensor, *arguments: Any) -> Tensor:
    shape = _operands(x, *arguments).output_shape
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=_CHANNELS_LAST)


@torch.library.custom_op('msrf::multi_scale_conv', mutates_args=())
def _convolve(
    x: Tensor,
    weight: Tensor,
    scale_weights: Tensor | None,
    stride: list[int],
    dilations: list[int],
    time_dilation: int,
) -> Tensor:
    from . import launches

    out = _new_output(x, weight, scale_weights, stride, dilations, time_dilation)
    x = x.contiguous(memory_format=_CHANNELS_LAST)  # a compiler may choose another layout
    launches.forward(_operands(x, weight, scale_weights, stride, dilations, time_dilation), out)
    return out


def _new_gradients(
    grad: Tensor, x: Tensor, weight: Tensor, mix: Tensor | None, needs: list[bool], *_: Any
) -> tuple[Tensor, Tensor, Tensor]:
    """An operator cannot return None, so an empty tensor stands for a gradient not computed."""
    needs_x, needs_weight, needs_mix = needs
    return (
        torch.empty_like(x, memory_format=_CHANNELS_LAST)
        if needs_x or needs_mix
        else x.new_empty(0),
        torch.empty_like(weight) if needs_weight else x.new_empty(0),  # DDP needs the same strides
        torch.empty_like(mix) if needs_mix and mix is not None else x.new_empty(0),
    )


@torch.library.custom_op('msrf::multi_scale_conv_backward', mutates_args=())
def _gradients(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    scale_weights: Tensor | None,
    needs: list[bool],
    stride: list[int],
    dilations: list[int],
    time_dilation: int,
) -> tuple[Tensor, Tensor, Tensor]:
    from . import launches

    grad_x, grad_weight, grad_mix = _new_gradients(grad, x, weight, scale_weights, needs)
    grad, x = (tensor.contiguous(memory_format=_CHANNELS_LAST) for tensor in (grad, x))
    operands = _operands(x, weight, scale_weights, stride, dilations, time_dilation)
    if grad_x.numel():
        with torch.autocast(x.device.type, enabled=False):
            launches.input_gradients(operands, grad, grad_x, grad_mix)
    if grad_weight.numel():
        launches.weight_gradient(operands, grad, grad_weight)
    return grad_x, grad_weight, grad_mix


def _save(ctx: Any, inputs: tuple, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.settings = inputs[3:]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    needs = list(ctx.needs_input_grad[:3])
    gradients = _gradients(grad, *ctx.saved_tensors, needs, *ctx.settings)
    wanted = (value if needed else None for value, needed in zip(gradients, needs, strict=True))
    return *wanted, None, None, None


_convolve.register_fake(_new_output)
_convolve.register_autograd(_backward, setup_context=_save)
_gradients.register_fake(_new_gradients)
