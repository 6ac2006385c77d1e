"""A checkpoint of the small recipe, in the two halves that a detector runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ...models.snippets.head import SNIPPET_STRIDE, WINDOW_SNIPPETS


class TorchSnippetNetwork:
    stride, window = SNIPPET_STRIDE, WINDOW_SNIPPETS

    def __init__(self, model: Any) -> None:
        self._backbone, self._head = model.backbone, model.cls_head
        self.settings = self._head.event_settings

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._head.mean.device)

    @torch.no_grad()
    def embed(self, snippet: np.ndarray) -> Any:
        return self._backbone(self._tensor(snippet))

    @torch.no_grad()
    def score(self, embeddings: Sequence[Any], poses: np.ndarray | None) -> np.ndarray:
        features = [torch.cat(parts, 1) for parts in zip(*embeddings, strict=True)]
        statistics = self._head.pool(features, None if poses is None else self._tensor(poses))
        return self._head.event_scores(statistics)[0].cpu().numpy()
