"""Scoring several small inputs as one batch, which is faster than scoring them one by one."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar('Item')

MAX_INPUTS = 8
_MAX_VALUES = 10 * 3 * 4 * 224 * 224  # a batch is no larger than one video's ten crops


def make_batches(
    items: Iterable[Item], shape_of: Callable[[Item], tuple[int, ...] | None]
) -> Iterator[list[Item]]:
    """Batch consecutive items whose clips have one shape. Items with no shape are not batched."""
    batch: list[Item] = []
    shape = None
    for item in items:
        previous, shape = shape, shape_of(item)
        if batch and shape != previous:
            yield batch
            batch = []
        batch.append(item)
        if not shape or len(batch) >= min(MAX_INPUTS, _MAX_VALUES // math.prod(shape)):
            yield batch
            batch = []
    if batch:
        yield batch
