"""Wrapping a recogniser as one module from pixels to scores, and rewriting it in 2D layers."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from mmcv.cnn import ConvModule
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from ...models import Dilated3D, MSRFP3DResNet, TwoStreamHead
from ...models.blocks import FusedBlock
from ...models.multi_scale_conv import is_plain
from ...upstream.multi_label import probabilities
from .layers import FrameConv, FramePool, OnClips, Spatial, as_frames, by_time, gather_then_multiply

Lengths = dict[nn.Module, tuple[int, int]]
"""For each layer, the number of frames in its input and in its output."""


class ExportNetwork(nn.Module):
    """Maps (N, C, T, H, W) pixels to a row of scores for each clip, with a copy of the model."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).cpu()
        for part in self.model.modules():
            if isinstance(part, MSRFP3DResNet | FusedBlock | Dilated3D):
                part.fast = False
        head = model.cls_head
        # Output what the head averages over a video's views: probabilities or logits.
        self.gives_probabilities = isinstance(head, TwoStreamHead) or head.average_clips == 'prob'
        self.eval().requires_grad_(False)

    def forward(self, clips: Tensor) -> Tensor:
        model = self.model
        preprocessor = model.data_preprocessor
        if preprocessor.to_rgb:
            clips = clips[:, [2, 1, 0]]
        if preprocessor._enable_normalize:
            clips = (clips - preprocessor.mean) / preprocessor.std
        features = model.backbone(clips)
        if model.with_neck:
            features, _ = model.neck(features)
        scores = model.cls_head(features)
        return probabilities(model.cls_head, scores) if self.gives_probabilities else scores


class FrameBackbone(nn.Module):
    """Runs 2D stages. `frames_out` maps each stage to return to the length of its output clip."""

    def __init__(self, stages: Sequence[nn.Module], frames_out: dict[int, int]) -> None:
        super().__init__()
        self.stages, self.frames_out = nn.ModuleList(stages), frames_out

    def forward(self, clips: Tensor) -> Tensor | tuple[Tensor, ...]:
        x, outputs = as_frames(clips), []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in self.frames_out:
                outputs.append(by_time(x, self.frames_out[index]).transpose(1, 2).contiguous())
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _lengths(network: nn.Module, example: Tensor) -> Lengths:
    lengths: Lengths = {}

    def record(layer: nn.Module, inputs: tuple, output: Any) -> None:
        if inputs and all(torch.is_tensor(x) and x.dim() == 5 for x in (inputs[0], output)):
            lengths[layer] = inputs[0].shape[2], output.shape[2]

    with ExitStack() as hooks:
        for layer in network.modules():
            hooks.enter_context(layer.register_forward_hook(record))
        network(example)
    return lengths


def _layer_in_2d(layer: Any, lengths: Lengths, spatial: Spatial) -> nn.Module:
    if isinstance(layer, FusedBlock | nn.Sequential | nn.ReLU):  # these work in any layout
        for name, child in layer.named_children():
            setattr(layer, name, _layer_in_2d(child, lengths, spatial))
        return layer
    if isinstance(layer, nn.MaxPool3d):
        return FramePool(layer, *lengths[layer])
    if (
        type(layer) is ConvModule
        and is_plain(layer.conv)
        and isinstance(layer.norm, _BatchNorm)
        and layer.norm.affine
        and layer.norm.track_running_stats
    ):
        return FrameConv(layer, lengths[layer][0], spatial)
    return OnClips(layer, lengths[layer][0])


def _stages(backbone: Any) -> tuple[list[list[nn.Module]], Sequence[int]]:
    """Return the layers in the order of the backbone's `forward`, and which stages it returns."""
    if isinstance(backbone, Dilated3D):
        layers = []
        for name, layer in backbone.named_children():
            if isinstance(layer, ConvModule):
                layers += [layer, backbone.pools[name]] if name in backbone.pools else [layer]
        return [layers], [0]
    stages = [[getattr(backbone, name)] for name in backbone.res_layers]
    stages[0][:0] = [backbone.conv1, backbone.maxpool] if backbone.with_pool1 else [backbone.conv1]
    if backbone.with_pool2:
        stages[0].append(backbone.pool2)
    return stages, backbone.out_indices


def rewrite_in_2d(
    network: ExportNetwork, example: Tensor, spatial: Spatial = gather_then_multiply
) -> None:
    """Rewrite our backbones in 2D, for `example`'s clip length. Other backbones stay in 3D."""
    lengths = _lengths(network, example)
    for name, backbone in list(network.named_modules()):
        if isinstance(backbone, MSRFP3DResNet | Dilated3D):
            stages, returned = _stages(backbone)
            rewritten = FrameBackbone(
                [_layer_in_2d(nn.Sequential(*stage), lengths, spatial) for stage in stages],
                {index: lengths[stages[index][-1]][1] for index in returned},
            )
            parent, _, child = name.rpartition('.')
            setattr(network.get_submodule(parent), child, rewritten)
    network.eval().requires_grad_(False)
