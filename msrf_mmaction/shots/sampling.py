"""Dynamic weighted sampling (the paper's section 4.2), and sampling by motion."""

from collections.abc import Callable, Sequence

import numpy as np

from .analysis import Shots

_SHARE_FOR_STILL_FRAMES = 0.2  # spread evenly: the pose before and after an action matters too
_NOISE = 0.02  # in grey levels; a video that moves less than this is sampled evenly


def main_shot(shots: Shots) -> int:
    """Return the shot of highest entropy. Ties go to the longer shot, then to the earlier."""
    # Equal pictures can average to slightly different sums in shots of different lengths.
    tied = shots.entropy >= shots.entropy.max() - 1e-5
    return int(np.argmax(np.diff(shots.edges) * tied))


def average_sampling(start: int, stop: int, interval: int) -> np.ndarray:
    """Keep the first of every `interval` frames."""
    return np.arange(start, stop, interval)


def random_sampling(
    start: int, stop: int, interval: int, draw: Callable[[int], np.ndarray]
) -> np.ndarray:
    """Keep a random one of every `interval` frames. The shot is padded with its last frame.

    Args:
        draw: `draw(n)` returns n numbers in [0, 1), which choose the frames.
    """
    parts = np.arange(start, stop, interval)
    return np.minimum(parts + (draw(len(parts)) * interval).astype(np.int64), stop - 1)


def reconstruct(
    shots: Shots,
    average_interval: int,
    random_intervals: Sequence[int],
    draw: Callable[[int], np.ndarray],
) -> np.ndarray:
    """Return the frames of the reconstructed video: the paper's Algorithm 1.

    Args:
        random_intervals: The interval of each shot but the main one, in order. The last repeats.
    """
    main, edges = main_shot(shots), shots.edges.tolist()
    pieces = []
    for shot in range(len(edges) - 1):
        start, stop = edges[shot : shot + 2]
        if shot == main:
            pieces.append(average_sampling(start, stop, average_interval))
        else:
            rank = min(shot - (shot > main), len(random_intervals) - 1)
            pieces.append(random_sampling(start, stop, random_intervals[rank], draw))
    return np.concatenate(pieces)


def motion_sampling(motion: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Cut the video into parts of equal motion, and return the frame at each position.

    Args:
        positions: (clips, parts) fractions of a part.
    """
    parts, order = positions.shape[-1], np.arange(positions.shape[-1])
    weights = motion.astype(np.float64)
    weights += _NOISE + weights.mean() * _SHARE_FOR_STILL_FRAMES / (1 - _SHARE_FOR_STILL_FRAMES)
    cumulative = np.cumsum(weights)
    targets = (order + positions) * (cumulative[-1] / parts)
    frames = np.searchsorted(cumulative[:-1], targets, 'right')
    if len(motion) < parts:
        return frames
    # Where brief motion would select one frame several times, take its neighbours instead.
    return np.minimum(np.maximum.accumulate(frames - order, axis=-1), len(motion) - parts) + order
