"""Applies a config's `speed = dict(bf16=True, compile=True, fused_optimizer=True)`.

These settings have their own key because mmengine refuses two base configs that both set
`optim_wrapper`, and because the best settings depend on the device.
"""

from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ...core.errors import InputError
from ...ops.precision import has_bf16
from ...upstream.patching import Original, around
from ..wrapped_model import model_of
from .device_accuracy import keep_accuracy_on_device
from .logged_scalars import defer_logging

_SETTINGS = ('bf16', 'compile', 'fused_optimizer')
_FUSED_OPTIMIZERS = ('SGD', 'Adam', 'AdamW')


def _is_enabled(runner: Runner, setting: str) -> bool:
    speed = runner.cfg.get('speed') or {}
    if not isinstance(speed, dict) or not all(
        name in _SETTINGS and isinstance(value, int) for name, value in speed.items()
    ):
        raise InputError(f'speed takes {", ".join(_SETTINGS)}, each True or False, not {speed}.')
    return bool(speed.get(setting))


def _device(runner: Runner) -> torch.device:
    return next(runner.model.parameters()).device


def _build_optim_wrapper(build: Original, runner: Runner, optim_wrapper: Any) -> Any:
    """Apply speed.bf16 and speed.fused_optimizer, if the config sets them."""
    bf16, fused = _is_enabled(runner, 'bf16'), _is_enabled(runner, 'fused_optimizer')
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
        # Make the loss scaler skip a step that overflowed. If fused SGD skips its own first
        # step, it continues with uninitialised momentum.
        wrapper.optimizer._step_supports_amp_scaling = False
    return wrapper


class SpeedHook(Hook):
    """Under the `speed` key, stops steps from waiting for the GPU, and compiles the backbone."""

    priority = 'HIGHEST'

    def before_train(self, runner: Runner) -> None:
        if runner.cfg.get('speed') is None:
            return
        keep_accuracy_on_device(runner.model)
        defer_logging(runner)
        # On a CPU, compiling would replace our kernels by slower ones, and need a C++ compiler.
        if _is_enabled(runner, 'compile') and _device(runner).type == 'cuda':
            # Only the backbone, because data samples break the graph of a whole step. With dynamic
            # shapes, an epoch's smaller last batch would slow down all later batches.
            model_of(runner).backbone.compile(dynamic=False)


def install() -> None:
    around(Runner, 'build_optim_wrapper', _build_optim_wrapper)
