"""The one place that picks a path: our CPU kernels, our Triton kernel, or torch's operators.

The kernels are imported only after their check has passed, because importing them can fail.
"""

import operator
from collections.abc import Hashable
from dataclasses import fields
from importlib import import_module

import torch
from torch import Tensor

from .checks.comparison import Layer, Use
from .checks.process import Verdict, failure
from .checks.verdicts import Check, reach_verdict, say_once
from .cpu.memory import compute_dtype
from .definition import Geometry, convolve_per_scale
from .gpu import convolution as gpu_convolution

_CPU_DTYPES = (torch.float32, torch.bfloat16)
_CPU_MODULES = ('convolution', 'batch_norm', 'pooling')
_PRECISIONS = {torch.float32: 'fp32', torch.bfloat16: 'bf16', torch.float16: 'fp16'}
_GEOMETRY_FIELDS = tuple(field.name for field in fields(Geometry))

_decisions: dict[Hashable, bool] = {}
"""A decision never changes within a process: `with_cp` must recompute a layer on the same path."""


def convolve(x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> Tensor:
    """Compute `convolve_per_scale` on the fastest path that is verified for these inputs.

    Whatever the fast paths do not accept, such as a grouped convolution, goes to the definition.
    """
    if uses_cpu_kernels(x, weight):
        from .cpu import convolution

        return convolution.convolve(x, weight, scale_weights, geometry)
    if _uses_triton(x, weight, scale_weights, geometry):
        return gpu_convolution.convolve(x, weight, scale_weights, geometry)
    return convolve_per_scale(x, weight, scale_weights, geometry)


def uses_cpu_kernels(x: Tensor, weight: Tensor | None = None) -> bool:
    """Whether the kernels in `ops.cpu` may run on `x`. Ask before importing from that folder."""
    if not _cpu_accepts(x, weight):
        return False
    precision = _PRECISIONS[compute_dtype(x)]
    if precision in _decisions:
        return _decisions[precision]
    if (passed := _decide(precision, cpu_check(precision))) is None:
        say_once('The faster CPU kernels are not compiled yet. `msrf doctor` does that, once.')
    return bool(passed)


def cpu_check(precision: str) -> Check:
    trial = f'{__package__}.checks.cpu_trial:run'
    return Check('CPU kernels', precision, torch.device('cpu'), trial, (precision,))


def gpu_check(layer: Layer, batch: int, use: Use, device: torch.device) -> Check:
    geometry = layer.geometry
    size, kernel, stride = (
        'x'.join(map(str, sides)) for sides in (layer.size, geometry.kernel, geometry.stride)
    )
    facts = [
        f'{layer.ins} to {layer.outs} channels at {size}',
        f'kernel {kernel}{" in 2D" * geometry.is_2d}, stride {stride}',
        f'dilations {geometry.dilations} in space and {geometry.time_dilation} in time',
        f'{use.fusion}, {use.precision}, {"training" if use.trains else "inference"}',
        'channels-last' if use.is_channels_last else 'contiguous',
        f'batch up to {1 << (batch - 1).bit_length()}',
        f'{64 if _needs_64_bits(layer, batch) else 32}-bit offsets',
    ]
    trial, arguments = f'{__package__}.checks.gpu_trial:run', (layer, batch, use, str(device))
    return Check('Triton kernel', ', '.join(facts), device, trial, arguments)


def _cpu_accepts(x: Tensor, weight: Tensor | None) -> bool:
    return (
        not torch.compiler.is_compiling()
        and _is_ordinary(x)
        and x.is_cpu
        and x.dtype in _CPU_DTYPES
        and compute_dtype(x) in _CPU_DTYPES
        and (
            weight is None
            or (weight.is_cpu and weight.dtype in _CPU_DTYPES and x.shape[1] == weight.shape[1])
        )
    )


def _is_ordinary(x: Tensor) -> bool:
    """Whether `x` is a batch of clips that no tracer or counter follows through torch."""
    return (
        type(x) in (Tensor, torch.nn.Parameter)
        and x.dim() == 5
        and x.numel() > 0
        and not torch.jit.is_tracing()
        and not torch._C._are_functorch_transforms_active()
        and (torch.compiler.is_compiling() or not torch._C._len_torch_dispatch_stack())
    )


def _uses_triton(
    x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry
) -> bool:
    # With one scale the layer is an ordinary convolution, which is left to cuDNN.
    is_multi_scale = len(geometry.dilations) > 1
    if not (is_multi_scale and _is_ordinary(x) and gpu_convolution.accepts(x, weight, geometry)):
        return False
    operands = (x, weight, scale_weights)
    trains = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in operands)
    # `operator.index` makes `torch.compile` specialise on a size that it treats as a variable.
    sizes = [operator.index(size) for size in (*x.shape, len(weight))]
    taps = [getattr(geometry, field) for field in _GEOMETRY_FIELDS]
    fusion = 'sum' if scale_weights is None else 'learned'
    use = _PRECISIONS[compute_dtype(x)], fusion, trains, x.stride(1) == 1
    return _triton_passed(sizes, taps, use, x.device)


@torch.compiler.assume_constant_result
def _triton_passed(sizes: list[int], taps: list, settings: tuple, device: torch.device) -> bool:
    """`torch.compile` calls this while it traces, and can pass it only plain values."""
    # A path that was chosen by timing would not be reproducible, and an exported graph must run
    # without this package.
    is_deterministic = torch.are_deterministic_algorithms_enabled()
    is_exporting = getattr(torch.compiler, 'is_exporting', bool)()
    if is_deterministic or torch.backends.cudnn.deterministic or is_exporting:
        return False
    batch, ins, frames, height, width, outs = sizes
    layer = Layer(ins, outs, (frames, height, width), Geometry(*taps))
    use = Use(*settings)
    if use.precision == 'fp32' and gpu_convolution.allows_tf32():
        use = use._replace(precision='tf32')
    # The first batch size decides for all, so that an epoch's last batch needs no new check.
    key = layer, _needs_64_bits(layer, batch), use, device
    if key in _decisions:
        return _decisions[key]
    if reason := gpu_convolution.unavailable_reason(device):
        say_once(f'Not using the Triton kernel, because {reason}.')
        return _decisions.setdefault(key, False)
    return bool(_decide(key, gpu_check(layer, batch, use, device)))


def _needs_64_bits(layer: Layer, batch: int) -> bool:
    return gpu_convolution.needs_64_bits(
        (batch, layer.ins, *layer.size), layer.outs, layer.geometry
    )


def _decide(key: Hashable, check: Check) -> bool | None:
    """Return None if there is no verdict yet, and the caller does not wait for one."""
    if (verdict := reach_verdict(check)) is None:
        return None
    if verdict.passed:
        try:
            _load(verdict, check.device)
        except Exception as error:  # a broken dependency can raise anything
            verdict = failure(error)
    if not verdict.passed:
        where = ' for some layers' if check.device.type == 'cuda' else ''
        say_once(
            f"Using torch's operators instead of the {check.path}{where}, because "
            f'{verdict.reason}. `msrf doctor` shows more.'
        )
    return _decisions.setdefault(key, verdict.passed)


def _load(verdict: Verdict, device: torch.device) -> None:
    if verdict.tilings is None:
        for name in _CPU_MODULES:
            import_module(f'{__package__}.cpu.{name}')
    else:
        from .gpu.launches import tuning

        for key, tiling in verdict.tilings.items():
            tuning.chosen[device, key] = tuning.Tiling(*tiling)
