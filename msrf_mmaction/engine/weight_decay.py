"""Exempts the scale weights from weight decay, whatever the config's optimiser settings are."""

from collections.abc import Iterable
from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIMIZERS
from torch import Tensor, nn

from ..models.multi_scale_conv import MultiScaleConv
from ..upstream.patching import Original, around, replaced


def _grouped(parameters: Iterable[Any], exempt: set[int]) -> list[dict[str, Any]]:
    """Split each of an optimiser's groups in two, where it holds exempt parameters."""
    listed = list(parameters)
    groups = []
    for group in listed if isinstance(listed[0], dict) else [{'params': listed}]:
        params = group['params']
        members = [params] if isinstance(params, Tensor) else list(params)
        undecayed = [parameter for parameter in members if id(parameter) in exempt]
        others = [parameter for parameter in members if id(parameter) not in exempt]
        if others or not undecayed:
            groups.append({**group, 'params': others})
        if undecayed:
            groups.append({**group, 'params': undecayed, 'weight_decay': 0.0})
    return groups


def _exempt_scale_weights(construct: Original, self: Any, model: nn.Module) -> Any:
    """Put the scale weights in parameter groups without weight decay."""
    layers = (layer for layer in model.modules() if isinstance(layer, MultiScaleConv))
    exempt = {id(layer.scale_weights) for layer in layers if layer.scale_weights is not None}
    if not exempt:
        return construct(self, model)
    build = OPTIMIZERS.build

    def build_grouped(cfg: dict[str, Any]) -> Any:
        return build({**cfg, 'params': _grouped(cfg['params'], exempt)})

    with replaced(OPTIMIZERS, 'build', build_grouped):
        return construct(self, model)


def install() -> None:
    around(DefaultOptimWrapperConstructor, '__call__', _exempt_scale_weights)
