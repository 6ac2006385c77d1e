"""One pass over a video, which finds its shots and keeps a few numbers for each frame."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from .cuts import CONTEXT, CutSettings, hard_cuts
from .footage import VideoFile
from .measures import entropy, grey, pixel_distance

_BLOCK = 1024


class Shots(NamedTuple):
    edges: np.ndarray
    """The first frame of each shot, then the number of frames."""
    entropy: np.ndarray
    """For each shot, the mean of its frames' grey-level entropies, in bits."""
    motion: np.ndarray
    """For each frame, how much moves, in grey levels. Transitions and flashes do not count."""

    @property
    def cuts(self) -> list[int]:
        return self.edges[1:-1].tolist()

    @property
    def total_frames(self) -> int:
        return len(self.motion)


def _blocks(thumbnails: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray, slice]]:
    """Yield overlapping blocks: the first frame's number, the frames, and the part that is new."""
    rest = iter(thumbnails)
    held, first, done = list(islice(rest, _BLOCK + CONTEXT)), 0, 0
    while more := list(islice(rest, _BLOCK)):
        yield first, np.array(held), slice(done, len(held) - CONTEXT)
        first, done = first + len(held) - 2 * CONTEXT, CONTEXT
        held = held[-2 * CONTEXT :] + more
    yield first, np.array(held), slice(done, len(held))


def analyse(thumbnails: Iterable[np.ndarray], settings: CutSettings | None = None) -> Shots:
    """Find the shots among RGB frames of `THUMBNAIL_SIZE`."""
    settings = settings or CutSettings()
    cuts, entropies, changes = [], [], []
    for first, frames, new in _blocks(thumbnails):
        planes = grey(frames)
        cuts += [first + t for t in hard_cuts(frames, settings) if new.start <= t < new.stop]
        entropies.append(entropy(planes[new]))
        changes.append(pixel_distance(planes)[new])
    change = np.concatenate(changes)
    change[cuts] = 0
    edges = np.array([0, *cuts, len(change)], np.int32)
    means = np.add.reduceat(np.concatenate(entropies), edges[:-1]) / np.diff(edges)
    return Shots(edges, means.astype(np.float32), change.astype(np.float16))


def find_cuts(path: str | os.PathLike[str], settings: CutSettings | None = None) -> list[int]:
    """Return the first frame of every shot but the first, as `VideoReader` numbers frames."""
    return analyse(VideoFile(os.fspath(path)).thumbnails(), settings).cuts
