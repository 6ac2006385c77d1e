"""Simple tracking, which keeps each person in the same slot (row) of the dense arrays."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...core.errors import InputError

MAX_JOINTS = 200_000_000  # slots x frames x joints: 2.4 GB, or 100 people for an hour at 30 fps
_NO_MATCH_DISTANCE = 1e6  # pixels, between poses that have no joint in common


def _distances(poses: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean distance between the joints of every two poses, weighted by both scores."""
    gaps = np.linalg.norm(poses[:, None, :, :2] - others[None, :, :, :2], axis=-1)
    weights = poses[:, None, :, 2] * others[None, :, :, 2]
    totals = weights.sum(axis=-1)
    far = np.full(totals.shape, _NO_MATCH_DISTANCE)
    return np.divide((gaps * weights).sum(axis=-1), totals, out=far, where=totals > 0)


def into_slots(frames: Iterable[np.ndarray], joints: int, name: str) -> np.ndarray:
    """Arrange each frame's people as (slots, frames, joints, 3), by descending total score.

    People take the slots where the nearest poses were last seen. A slot is added only when none
    is free, so that one person stays in the first slot across a cut.
    """
    last_seen = np.zeros((0, joints, 3), np.float32)
    presence = np.zeros(0)
    placed = []
    for people in frames:
        known = len(last_seen)
        matched, taken = linear_sum_assignment(_distances(people, last_seen))
        slots = np.full(len(people), -1)
        slots[matched] = taken
        if len(people) > known:
            slots[slots < 0] = range(known, len(people))
            last_seen, presence = np.empty_like(people), np.pad(presence, (0, len(people) - known))
        last_seen[slots] = people
        presence[slots] += people[..., 2].sum(axis=1)
        placed.append((slots, people))
        if len(last_seen) * len(placed) * joints > MAX_JOINTS:
            raise InputError(
                f'{name}: {len(last_seen)} people over {len(placed):,} frames exceed the limit of '
                f'{MAX_JOINTS:,} joints in one video. Set --max-people, or cut the video.'
            )
    rank = np.argsort(np.argsort(-presence, kind='stable'))
    # MMAction2's steps need a slot even if nobody is in it.
    dense = np.zeros((max(1, len(last_seen)), len(placed), joints, 3), np.float32)
    for frame, (slots, people) in enumerate(placed):
        dense[rank[slots], frame] = people
    return dense
