"""A clip's features: the vector that the model's last linear layer reads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn


def classifiers(head: Any) -> list[nn.Linear]:
    layers = (layer for layer in head.modules() if isinstance(layer, nn.Linear))
    # The small recipe's multi-label head has one more output, for none of the classes.
    return [layer for layer in layers if layer.out_features - head.num_classes in (0, 1)]


@contextmanager
def classifier_inputs(head: Any) -> Iterator[list[Tensor]]:
    """Yield a list that collects the (rows, size) input of each classifier, one for each stream."""
    found: list[Tensor] = []
    with ExitStack() as hooks:
        for layer in classifiers(head):
            hooks.enter_context(layer.register_forward_pre_hook(lambda _, x: found.append(x[0])))
        yield found
