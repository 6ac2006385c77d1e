"""A config's `speed = dict(bf16=True, compile=True, fused_optimizer=True)`.

It is a key of its own because mmengine refuses two bases that both set `optim_wrapper`, and because
what pays depends on the device.
"""

from collections.abc import Callable
from typing import Any

import torch
from mmengine.runner import Runner

from ...core.errors import InputError
from ...upstream.patching import around

_SETTINGS = ('bf16', 'compile', 'fused_optimizer')
_FUSED_OPTIMIZERS = ('SGD', 'Adam', 'AdamW')


def _wants(runner: Runner, setting: str) -> bool:
    speed = runner.cfg.get('speed') or {}
    if not isinstance(speed, dict) or not all(
        name in _SETTINGS and isinstance(value, int) for name, value in speed.items()
    ):
        raise InputError(f'speed takes {", ".join(_SETTINGS)}, each True or False, not {speed}.')
    return bool(speed.get(setting))


def _device(runner: Runner) -> torch.device:
    return next(runner.model.parameters()).device


def has_bf16(device: torch.device) -> bool:
    """Whether it has instructions for bfloat16. Emulated, that is slower than float32."""
    if device.type == 'cuda':
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == 'cpu' and torch.cpu._is_avx512_bf16_supported()


@around(Runner, 'build_optim_wrapper')
def _with_bf16_and_fusion(build: Callable[..., Any], runner: Runner, optim_wrapper: Any) -> Any:
    bf16, fused = _wants(runner, 'bf16'), _wants(runner, 'fused_optimizer')
    if not (bf16 or fused) or not isinstance(optim_wrapper, dict):
        return build(runner, optim_wrapper)
    settings = dict(optim_wrapper)
    if fused:
        if (kind := settings.get('optimizer', {}).get('type')) not in _FUSED_OPTIMIZERS:
            raise InputError(
                f'Only {", ".join(_FUSED_OPTIMIZERS)} can be fused, not {kind}. '
                'Set speed.fused_optimizer=False.'
            )
        settings['optimizer'] = {**settings['optimizer'], 'fused': True}
    if bf16 and has_bf16(_device(runner)):
        # bfloat16 has float32's range, and a loss scaler's check would wait for the GPU.
        settings.update(type='AmpOptimWrapper', dtype='bfloat16', loss_scale={'enabled': False})
    elif bf16:
        runner.logger.warning('speed.bf16 is ignored: this device has no bfloat16 instructions.')
    wrapper = build(runner, settings)
    if fused:
        # The loss scaler must skip an overflowed step itself. Fused SGD that skips its own first
        # step goes on with uninitialised momentum.
        wrapper.optimizer._step_supports_amp_scaling = False
    return wrapper


@around(Runner, '_maybe_compile')
def _with_compiled_backbone(compile_step: Callable[..., None], runner: Runner, target: str) -> None:
    # On a CPU, compiling would replace our kernels by slower ones, and need a C++ compiler.
    if _wants(runner, 'compile') and _device(runner).type == 'cuda':
        # Not the whole step, as the stock `compile` does: data samples break its graph. Static
        # shapes keep an epoch's last, smaller batch from slowing all the later ones.
        getattr(runner.model, 'module', runner.model).backbone.compile(dynamic=False)
    compile_step(runner, target)
