"""Generated footage with known cuts."""

import cv2
import numpy as np

from msrf_mmaction.shots import analyse
from msrf_mmaction.shots.footage import shrink


def scene(seed, length, speed=1):
    """A camera that pans over a random landscape by `speed` of its 96 pixels a frame."""
    columns = 12 + length * speed // 8 + 1
    patches = np.random.default_rng(seed).integers(20, 236, (9, columns, 3), np.uint8)
    landscape = cv2.resize(patches, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    return np.array([landscape[:, t * speed :][:, :96] for t in range(length)])


def scenes(*lengths, speed=1):
    return np.concatenate([scene(seed, length, speed) for seed, length in enumerate(lengths)])


def shots_in(frames):
    return analyse(shrink(frame.astype(np.uint8)) for frame in frames)
