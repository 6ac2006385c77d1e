"""Counting the multiply-adds of a network's convolutions and matrix products."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from ...models.multi_scale_conv import MultiScaleConv
from ...ops import depthwise


class MultiplyAdds(NamedTuple):
    per_scale: int
    """With a convolution for each scale, as the paper defines the network."""
    folded: int
    """With the scales combined into one product, as the fast paths compute them."""


def _products_per_output(layer: MultiScaleConv, x: Tensor) -> tuple[int, int]:
    """Return the multiply-adds for one output value, both ways."""
    once, geometry = layer.weight[0].numel(), layer.geometry
    per_scale = once * len(layer.scales)
    if layer.fast and layer.groups == 1:
        return per_scale, once
    if layer.fast and depthwise.suits(x, geometry, layer.in_channels):
        return per_scale, geometry.kernel[0] * (2 * depthwise.reach_of(geometry) + 1) ** 2
    return per_scale, per_scale


def count_multiply_adds(model: nn.Module, run: Callable[[], object]) -> MultiplyAdds:
    """Count what `run`, which calls `model`, computes."""
    saved = 0

    def add_saving(layer: MultiScaleConv, inputs: tuple, output: Tensor) -> None:
        nonlocal saved
        per_scale, folded = _products_per_output(layer, inputs[0])
        saved += output.numel() * (per_scale - folded)

    with ExitStack() as stack:
        for layer in model.modules():
            if isinstance(layer, MultiScaleConv):
                stack.enter_context(layer.register_forward_hook(add_saving))
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # torch does not count a CPU's fused one
        counter = stack.enter_context(FlopCounterMode(display=False))
        run()
    total = counter.get_total_flops() // 2
    return MultiplyAdds(total, total - saved)
