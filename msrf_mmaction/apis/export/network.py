"""Wrapping a recogniser as one module from pixels to scores, and rewriting it in 2D layers."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from mmaction.models import Recognizer2D, TSNHead
from mmcv.cnn import ConvModule
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from ...models import Dilated3D, MSRFP3DResNet, TwoStreamHead
from ...models.blocks import FusedBlock
from ...models.multi_scale_conv import MultiScaleConv, is_plain
from ...models.snippets import SnippetRecognizer, ZooEncoder
from ...models.snippets.backbone import FRAMES_PER_SNIPPET
from ...upstream.multi_label import is_multi_label, probabilities
from ..trained.features import classifier_inputs
from .layers import (
    FrameConv,
    FramePool,
    OnClips,
    PaddedInput,
    Spatial,
    as_frames,
    by_time,
    gather_then_multiply,
    one_convolution_per_scale,
)

Lengths = dict[nn.Module, tuple[int, int]]
"""For each layer, the number of frames in its input and in its output."""


class ExportNetwork(nn.Module):
    """Maps (N, C, T, H, W) pixels, and any poses, to named tensors, with a copy of the model.

    `scores` and `features` have a row for each clip. The small recipe also gives its `snippets`
    and their `embedding_0`, `embedding_1` and so on, which is where a detector cuts the graph.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).cpu()
        for part in self.model.modules():
            if isinstance(part, MSRFP3DResNet | FusedBlock | Dilated3D | MultiScaleConv):
                part.fast = False
        if isinstance(model, SnippetRecognizer):
            self.model.backbone.bf16 = False
        # A video model as the encoder mixes a clip's snippets, so they cannot run one by one.
        encoder = getattr(model.backbone, 'encoder', None)
        self.is_cut = isinstance(model, SnippetRecognizer) and not isinstance(encoder, ZooEncoder)
        head = model.cls_head
        wants_probabilities = isinstance(head, TwoStreamHead) or head.average_clips == 'prob'
        # Output what the head averages over a video's views. TSN averages the logits of all its
        # frames, whatever `average_clips` says.
        is_tsn = isinstance(model, Recognizer2D) and type(head) is TSNHead
        self.gives_probabilities = wants_probabilities and not is_tsn
        self.after_mean = 'none'
        if wants_probabilities and is_tsn:
            self.after_mean = 'sigmoid' if is_multi_label(head) else 'softmax'
        self.eval().requires_grad_(False)

    def forward(self, clips: Tensor, poses: Tensor | None = None) -> dict[str, Tensor]:
        model, head, cuts = self.model, self.model.cls_head, {}
        clips = self._normalised(clips)
        options: dict[str, Any] = {}
        if isinstance(model, SnippetRecognizer):
            maps, cuts = self._embed_snippets(clips) if self.is_cut else (model.backbone(clips), {})
            options = {'poses': poses}
        elif isinstance(model, Recognizer2D):
            maps, options = model.extract_feat(clips.transpose(1, 2).contiguous())
        else:
            maps = model.backbone(clips)
            if model.with_neck:
                maps, _ = model.neck(maps)
        with classifier_inputs(head) as vectors:
            logits = head(maps, **options)
        outputs = {'scores': probabilities(head, logits) if self.gives_probabilities else logits}
        if vectors:
            rows = torch.cat(vectors, 1)  # TSM has a row for each frame
            count = int(rows.shape[0]) // int(clips.shape[0])
            outputs['features'] = rows.reshape(-1, count, int(rows.shape[1])).mean(1)
        return outputs | cuts

    def _normalised(self, clips: Tensor) -> Tensor:
        preprocessor = self.model.data_preprocessor
        if preprocessor.to_rgb:
            clips = clips[:, [2, 1, 0]]
        if not preprocessor._enable_normalize:
            return clips
        return (clips - preprocessor.mean.view(-1, 1, 1, 1)) / preprocessor.std.view(-1, 1, 1, 1)

    def _embed_snippets(self, clips: Tensor) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Run the backbone on a batch of single snippets, so that it can take any number."""
        channels, frames, *size = map(int, clips.shape[1:])
        count = frames // FRAMES_PER_SNIPPET
        snippets = clips.reshape(-1, channels, count, FRAMES_PER_SNIPPET, *size).transpose(1, 2)
        snippets = snippets.reshape(-1, channels, FRAMES_PER_SNIPPET, *size)
        parts = self.model.backbone(snippets)
        cuts = {f'embedding_{number}': part for number, part in enumerate(parts)}
        by_clip = [part.reshape(-1, count, *map(int, part.shape[2:])) for part in parts]
        return by_clip, {'snippets': snippets, **cuts}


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


class ClipBackbone(nn.Module):
    """Runs 3D stages without our backbones' changes of memory layout, which ONNX lacks."""

    def __init__(self, stages: Sequence[Sequence[nn.Module]], returned: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.returned = returned

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        outputs = [x := stage(x) for stage in self.stages]
        chosen = tuple(outputs[index] for index in self.returned)
        return chosen[0] if len(chosen) == 1 else chosen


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


def _has_foldable_norm(layer: Any) -> bool:
    is_normalised = type(layer) is ConvModule and isinstance(layer.norm, _BatchNorm)
    return is_normalised and layer.norm.affine and layer.norm.track_running_stats


def _layer_in_2d(layer: Any, lengths: Lengths, spatial: Spatial) -> nn.Module:
    if isinstance(layer, FusedBlock | nn.Sequential | nn.ReLU):  # these work in any layout
        for name, child in layer.named_children():
            setattr(layer, name, _layer_in_2d(child, lengths, spatial))
        return layer
    if isinstance(layer, nn.MaxPool3d):
        return FramePool(layer, *lengths[layer])
    if _has_foldable_norm(layer) and is_plain(layer.conv):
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
    ours = {n: m for n, m in network.named_modules() if isinstance(m, MSRFP3DResNet | Dilated3D)}
    lengths = _lengths(network.model.backbone, example) if ours else {}
    for name, backbone in ours.items():
        stages, returned = _stages(backbone)
        rewritten = FrameBackbone(
            [_layer_in_2d(nn.Sequential(*stage), lengths, spatial) for stage in stages],
            {index: lengths[stages[index][-1]][1] for index in returned},
        )
        network.set_submodule(name, rewritten)
    network.eval().requires_grad_(False)


def rewrite_for_int8(network: ExportNetwork) -> None:
    """Stay in 3D, with one convolution for each scale: the form with fewest steps to round."""
    for name, part in list(network.named_modules()):
        if isinstance(part, MSRFP3DResNet | Dilated3D):
            network.set_submodule(name, ClipBackbone(*_stages(part)))
    for name, part in list(network.named_modules()):
        if _has_foldable_norm(part) and isinstance(part.conv, MultiScaleConv):
            activate = part.activate if part.with_activation else nn.Identity()
            network.set_submodule(name, nn.Sequential(one_convolution_per_scale(part), activate))
    for name, part in list(network.named_modules()):
        if type(part) in (nn.Conv2d, nn.Conv3d) and part.groups == 1 and part.in_channels % 4:
            network.set_submodule(name, PaddedInput(part))
    network.eval().requires_grad_(False)
