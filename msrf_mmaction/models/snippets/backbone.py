"""The frozen part of the small recipe: from snippets to their appearance and motion."""

from typing import Any, NamedTuple, Self

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from ...core.errors import InputError
from ...ops.precision import has_bf16
from .motion import describe_motion

FRAMES_PER_SNIPPET = 3
MAX_CHANNELS = 768  # wider features are projected, which keeps the head quick to fit


class SnippetFeatures(NamedTuple):
    """Each field has the shape (clips, snippets, ...), so snippets can be regrouped freely."""

    motion_maps: Tensor
    motion_measures: Tensor
    motion_histogram: Tensor
    motion_direction: Tensor
    summary: Tensor
    """(clips, snippets, C): the image model's class token, or the mean of its feature map."""
    feature_maps: Tensor
    """(clips, snippets, C, h, w)."""


@MODELS.register_module()
class SnippetBackbone(nn.Module):
    """Maps (N, 3, 3 * snippets, H, W) pixels from 0 to 255 to `SnippetFeatures`.

    Args:
        encoder: The config of a module that acts as `TimmEncoder` does. It is never trained.
        bf16: Run the encoder in bfloat16 on devices that have instructions for it.
    """

    projection: Tensor | None

    def __init__(self, encoder: dict[str, Any], bf16: bool = True) -> None:
        super().__init__()
        self.encoder = MODELS.build(encoder).requires_grad_(False).eval()
        self.bf16 = bf16
        self.channels = min(self.encoder.channels, MAX_CHANNELS)
        projection = None
        if self.encoder.channels > MAX_CHANNELS:
            seeded = torch.Generator().manual_seed(0)
            projection = torch.randn(self.encoder.channels, MAX_CHANNELS, generator=seeded)
            projection /= self.encoder.channels**0.5
        self.register_buffer('projection', projection)

    def init_weights(self) -> None:
        self.encoder.init_weights()
        # Rounded once, the weights lose nothing more when they change between the two types.
        self._store_weights_as(torch.bfloat16)
        self._store_weights_as(torch.float32)

    def _store_weights_as(self, dtype: torch.dtype) -> None:
        """Otherwise autocast would convert them at every call."""
        for layer in self.encoder.modules():
            if isinstance(layer, nn.Linear) and layer.weight.dtype != dtype:
                layer.to(dtype)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, clips: Tensor) -> SnippetFeatures:
        count, leftover = divmod(int(clips.shape[2]), FRAMES_PER_SNIPPET)
        if leftover:
            raise InputError('SnippetBackbone needs the frames that SnippetSampleFrames chooses.')
        clips = clips.float()
        use_bf16 = self.bf16 and has_bf16(clips.device)
        self._store_weights_as(torch.bfloat16 if use_bf16 else torch.float32)
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=use_bf16):
            summary, maps = self.encoder(clips[:, :, 1::FRAMES_PER_SNIPPET])
        summary, maps = summary.float(), maps.float()
        if self.projection is not None:
            summary = summary @ self.projection
            maps = (maps.permute(0, 2, 3, 1) @ self.projection).permute(0, 3, 1, 2)
        snippets = clips.reshape(-1, 3, count, FRAMES_PER_SNIPPET, *clips.shape[3:])
        grid = int(maps.shape[2]), int(maps.shape[3])
        motion = describe_motion(snippets.transpose(1, 2).flatten(0, 1), grid)
        parts = (*motion, summary, maps)
        return SnippetFeatures(*(part.reshape(-1, count, *part.shape[1:]) for part in parts))
