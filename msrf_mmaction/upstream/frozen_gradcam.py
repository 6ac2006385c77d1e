"""Stock Grad-CAM fails at a frozen layer, because no gradient reaches it."""

from collections.abc import Callable
from typing import Any

from mmaction.utils import GradCAM

from .patching import around


def _with_gradients(explain: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
    frozen = [weight for weight in self.model.parameters() if not weight.requires_grad]
    for weight in frozen:
        weight.requires_grad = True
    try:
        return explain(self, *args, **kwargs)
    finally:
        for weight in frozen:
            weight.requires_grad, weight.grad = False, None


def repair() -> None:
    around(GradCAM, '__call__')(_with_gradients)
