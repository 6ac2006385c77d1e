"""Saving a long video's poses in chunks, so that an interrupted run can resume."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ...core.atomic import atomic_path
from .estimator import split_by_frame

FRAMES_PER_FILE = 500


def journalled(
    folder: Path, people_from: Callable[[int], Iterator[np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield each frame's people: those saved in `folder`, then `people_from(next frame)`."""
    saved = 0
    while (path := folder / f'{saved}.npz').exists():
        with np.load(path) as content:
            frames = split_by_frame(content['people'], content['counts'])
        saved += len(frames)
        yield from frames
    pending = []
    for people in people_from(saved):
        pending.append(people)
        if len(pending) == FRAMES_PER_FILE:
            with atomic_path(folder / f'{saved}.npz') as partial:
                np.savez(partial, people=np.concatenate(pending), counts=list(map(len, pending)))
            saved += len(pending)
            pending = []
        yield people
