"""Reading and plotting the weight that learned fusion gives each scale in each layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from ...core.errors import InputError
from ...core.figures import new_figure, shortened
from ...core.files import PathLike
from ...models.multi_scale_conv import MultiScaleConv


@dataclass(frozen=True)
class ScaleWeights:
    scales: tuple[int, ...]
    layers: dict[str, np.ndarray]
    """For each block's name, its weights of shape (scales, input channels)."""


def scale_weights(model: nn.Module) -> ScaleWeights:
    layers, scales = {}, None
    for name, layer in model.named_modules():
        if isinstance(layer, MultiScaleConv) and layer.scale_weights is not None:
            block = name.removeprefix('backbone.').removesuffix('.conv').removesuffix('.conv2')
            layers[block] = layer.scale_weights.detach().float().cpu().numpy()
            if scales not in (None, layer.scales):
                raise InputError(f'The streams have different scales: {scales}, {layer.scales}.')
            scales = layer.scales
    if scales is None:
        raise InputError(
            "It has no scale weights: they need several scales and fusion='learned', in MSRFNet "
            'or MultiScale.'
        )
    return ScaleWeights(scales, layers)


def draw_scale_weights(models: Sequence[tuple[str, ScaleWeights]], path: PathLike) -> None:
    """Plot the mean weights of (name, weights) pairs, with the interquartile range as a band."""
    blocks = max(len(weights.layers) for _, weights in models)
    with new_figure(max(6.5, 2.5 + 0.2 * blocks), 3.2 * len(models), save_to=path) as figure:
        rows = figure.subplots(len(models), squeeze=False, sharey=True)[:, 0]
        for axes, (name, weights) in zip(rows, models, strict=True):
            _plot(axes, weights)
            axes.set_title(f'{shortened(name, 36)}: mean and middle half of the channels')


def _plot(axes: Any, weights: ScaleWeights) -> None:
    positions = range(len(weights.layers))
    for row, scale in enumerate(weights.scales):
        channels = [layer[row] for layer in weights.layers.values()]
        means = [values.mean() for values in channels]
        (line,) = axes.plot(positions, means, marker='o', markersize=4, label=str(scale))
        low, high = np.transpose([np.percentile(values, [25, 75]) for values in channels])
        axes.fill_between(positions, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set_xticks(positions, [*weights.layers], rotation=45, ha='right', rotation_mode='anchor')
    axes.set_ylabel('scale weight')
    axes.grid(axis='y', alpha=0.3)
    axes.legend(title='dilation', loc='center left', bbox_to_anchor=(1, 0.5))
