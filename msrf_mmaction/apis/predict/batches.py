"""Scoring several small inputs as one batch, which is faster than scoring them one by one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from mmengine.dataset import pseudo_collate

from ...core.errors import InputError
from ..trained import Trained

Item = TypeVar('Item')

MAX_INPUTS = 8
_MAX_VALUES = 10 * 3 * 4 * 224 * 224  # a batch is no larger than one video's ten crops


def make_batches(items: Iterable[Item], clips_of: Callable[[Item], Any]) -> Iterator[list[Item]]:
    """Batch consecutive items whose clips have one shape. Items with no tensor are not batched."""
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


def score_batch(trained: Trained, inputs: Sequence[dict[str, Any]]) -> list[np.ndarray | None]:
    """Return each input's scores, or None if the caller must score it alone to get its result."""
    unscored: list[np.ndarray | None] = [None] * len(inputs)
    if len(inputs) < 2 or trained.model.test_cfg:  # `max_testing_views` needs a batch size of 1
        return unscored
    try:
        with torch.no_grad():
            samples = trained.model.test_step(pseudo_collate(inputs))
    except (RuntimeError, InputError):
        return unscored
    scores = torch.stack([sample.pred_score for sample in samples]).float().cpu().numpy()
    return [row if np.isfinite(row).all() else None for row in scores]
