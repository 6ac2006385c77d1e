"""Scoring several small inputs in one pass, which reads the network's weights once for all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from mmengine.dataset import pseudo_collate

from ...core.errors import InputError
from ..trained import Trained

Item = TypeVar('Item')

MAX_INPUTS = 8
_MAX_VALUES = 10 * 3 * 4 * 224 * 224  # as one video's ten crops, so memory is bounded alike


def batches(items: Iterable[Item], clips_of: Callable[[Item], Any]) -> Iterator[list[Item]]:
    """Group neighbours with clips of one shape. An item without a tensor of clips stands alone."""
    batch: list[Item] = []
    shape = None
    for item in items:
        clips = clips_of(item)
        previous, shape = shape, clips.shape if torch.is_tensor(clips) else None
        if batch and shape != previous:
            yield batch
            batch = []
        batch.append(item)
        if not shape or len(batch) == MAX_INPUTS or (len(batch) + 1) * shape.numel() > _MAX_VALUES:
            yield batch
            batch = []
    if batch:
        yield batch


def joint_scores(trained: Trained, inputs: Sequence[dict[str, Any]]) -> list[np.ndarray | None]:
    """Return each input's scores, or None if it must run alone, which also explains a failure."""
    alone: list[np.ndarray | None] = [None] * len(inputs)
    if len(inputs) < 2 or trained.model.test_cfg:  # `max_testing_views` takes one video only
        return alone
    try:
        with torch.no_grad():
            samples = trained.model.test_step(pseudo_collate(inputs))
    except (RuntimeError, InputError):
        return alone
    scores = torch.stack([sample.pred_score for sample in samples]).float().cpu().numpy()
    return [row if np.isfinite(row).all() else None for row in scores]
