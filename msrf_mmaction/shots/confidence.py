"""Weighting a video's shots by how sure the model is of each. This is not in the paper."""

from collections.abc import Sequence

import numpy as np

from .analysis import Shots

MAX_SHOTS = 16  # each shot costs as much time and memory as a whole video
_SHARPNESS = 4


def longest_shots(shots: Shots) -> list[int]:
    """Return the numbers of the `MAX_SHOTS` longest shots, in order of time."""
    return sorted(np.argsort(-np.diff(shots.edges), kind='stable')[:MAX_SHOTS].tolist())


def confidence_weights(probabilities: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
    """Return a weight for each shot, from its (shots, classes) probabilities. They sum to 1.

    A shot counts by its length, and by a power of its highest probability: a shot at 0.9 counts
    sixteen times as much as an equally long one at 0.45.
    """
    weights = np.asarray(lengths) * probabilities.max(axis=1).astype(np.float64) ** _SHARPNESS
    return weights / weights.sum()
