"""Finding a video's shots, their entropy and each frame's motion, in one pass."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.ndimage import rank_filter

from ..core.files import PathLike
from .cuts import CutSettings, hard_cuts
from .footage import VideoFile
from .matching import inside_bars
from .measures import entropy, grey, histograms, mean_and_contrast, pixel_distance, spread
from .transitions import Transition, dips, dissolves, fades, merge

_BLOCK_FRAMES = 1024
_CONTEXT = 80  # frames of overlap between blocks: the widest dissolve plus a cut's neighbours


class Shots(NamedTuple):
    edges: np.ndarray
    """The first frame of each shot, then the number of frames."""
    entropy: np.ndarray
    """For each shot, the mean of its frames' grey-level entropies, in bits."""
    motion: np.ndarray
    """Each frame's motion, in grey levels. Transitions and flashes do not count."""

    @property
    def cuts(self) -> list[int]:
        return self.edges[1:-1].tolist()

    @property
    def total_frames(self) -> int:
        return len(self.motion)


def _blocks(thumbnails: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray, slice]]:
    """Yield overlapping blocks: the first frame's number, the frames, and the part that is new."""
    rest = iter(thumbnails)
    block, first, done = list(islice(rest, _BLOCK_FRAMES + _CONTEXT)), 0, 0
    while more := list(islice(rest, _BLOCK_FRAMES)):
        yield first, np.array(block), slice(done, len(block) - _CONTEXT)
        first, done = first + len(block) - 2 * _CONTEXT, _CONTEXT
        block = block[-2 * _CONTEXT :] + more
    yield first, np.array(block), slice(done, len(block))


def _motion(change: np.ndarray, mean: np.ndarray, transitions: list[Transition]) -> np.ndarray:
    # A flash or a fade changes all pixels the same way; movement brightens some and darkens others.
    motion = np.maximum(change - np.abs(np.diff(mean, prepend=mean[0])), 0)
    for first, last, *_ in transitions:
        ends = np.r_[motion[max(first - 1, 0) : first], motion[last + 1 : last + 2]]
        motion[first : last + 1] = ends.min() if len(ends) else 0
    # One or two isolated spikes are a missed cut or an inserted frame, not motion.
    return np.minimum(motion, rank_filter(motion, -3, 15, mode='constant'))


def analyse(thumbnails: Iterable[np.ndarray], settings: CutSettings | None = None) -> Shots:
    """Find the shots among RGB frames of `THUMBNAIL_SIZE`."""
    settings = settings or CutSettings()
    found, measured = [], []
    for first, frames, new in _blocks(thumbnails):
        planes = grey(frames)
        counts, change = histograms(planes), pixel_distance(planes)
        mean, contrast = mean_and_contrast(counts)
        # Letterbox bars do not change in a fade or a dissolve, and their contrast would hide it.
        picture, inner = planes[inside_bars(planes)], counts
        if picture.shape != planes.shape:
            inner = histograms(np.ascontiguousarray(picture))
        measures = change, mean, mean_and_contrast(inner)[1], spread(inner), entropy(counts)
        measured.append(np.stack(measures)[:, new])
        cuts = dict(hard_cuts(frames, change, mean, contrast, settings))
        local = [Transition(t, t, strength, t) for t, strength in cuts.items()]
        local += dissolves(frames, picture, list(cuts), settings.threshold)
        found += [
            Transition(first + start, first + last, strength, first + boundary)
            for start, last, strength, boundary in local
            if boundary in range(new.start, new.stop)
        ]
    change, mean, contrast, spreads, entropies = np.concatenate(measured, axis=1)
    found += [*fades(contrast, settings.flash_frames), *dips(spreads, settings.flash_frames)]
    transitions = merge(found, settings.flash_frames)
    boundaries = [transition.boundary for transition in transitions if transition.boundary]
    edges = np.array([0, *boundaries, len(change)], np.int32)
    return Shots(
        edges,
        (np.add.reduceat(entropies, edges[:-1]) / np.diff(edges)).astype(np.float32),
        _motion(change, mean, transitions).astype(np.float16),
    )


def find_cuts(path: PathLike, settings: CutSettings | None = None) -> list[int]:
    """Return the first frame of every shot but the first, as `VideoReader` numbers frames."""
    return analyse(VideoFile(os.fspath(path)).thumbnails(), settings).cuts
