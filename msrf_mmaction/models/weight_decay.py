"""Keeps weight decay off the scale weights, also in configs that know nothing of them."""

from collections.abc import Callable
from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn

from ..upstream.patching import around
from .multi_scale_conv import MultiScaleConv3d


@around(DefaultOptimWrapperConstructor, '__call__')
def _exempt_scale_weights(construct: Callable[..., Any], self: Any, model: nn.Module) -> Any:
    wrapper = construct(self, model)
    exempt = {
        id(layer.scale_weights) for layer in model.modules() if isinstance(layer, MultiScaleConv3d)
    }
    for group in list(wrapper.optimizer.param_groups):
        free = [parameter for parameter in group['params'] if id(parameter) in exempt]
        others = [parameter for parameter in group['params'] if id(parameter) not in exempt]
        if free and others:
            group['params'] = others
            wrapper.optimizer.add_param_group({**group, 'params': free, 'weight_decay': 0.0})
        elif free:
            group['weight_decay'] = 0.0
    return wrapper
