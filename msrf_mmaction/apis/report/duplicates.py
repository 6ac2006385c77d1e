"""Finding copies of a video, also re-encoded or resized, that make a score look too good."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ...core.files import fingerprint
from ...core.workers import core_count
from ...engine.progress.predictions import Clip
from .pictures import FRAMES, signature

_MAX_VIDEOS = 50_000
_ROWS_AT_ONCE = 256
# Two takes before one fixed camera have a squared distance of about three times the change of
# either over time. Copies differ by less than that change, and by the noise of their encoding.
_NOISE_IN_GREY_LEVELS = 1.5
_MAX_DISTANCE = 0.08  # squared, between signatures of length 1


class Duplicates(NamedTuple):
    pairs: list[tuple[Clip, Clip]]
    """A scored clip, and the training clip that is most like it."""
    compared: int
    total: int


def _signatures(clips: Sequence[Clip], seconds: float) -> tuple[list[Clip], np.ndarray]:
    """Return the clips that were cached or could be read in time, and a centred row for each."""
    deadline = time.monotonic() + seconds
    pool = ThreadPoolExecutor(core_count())
    try:
        found = list(
            pool.map(lambda c: signature(c.video, may_decode=time.monotonic() < deadline), clips)
        )
    finally:
        pool.shutdown(cancel_futures=True)
    if not any(found):
        return [], np.empty((0, 0))
    rows = np.array([np.frombuffer(pixels, np.uint8) for pixels in found if pixels], np.float32)
    rows -= rows.mean(1, keepdims=True)
    return [clip for clip, pixels in zip(clips, found, strict=True) if pixels], rows


def find_duplicates(
    training: Sequence[Clip], held_out: Sequence[Clip], *, cross_validated: bool, seconds: float
) -> Duplicates:
    """Match held-out videos with training videos, and training videos across their groups.

    Args:
        cross_validated: Whether training videos were scored too, each by a fit without its group.
        seconds: How long to decode videos for. The cache lets a later run go on from there.
    """
    trained, held = ({clip.video: clip for clip in clips} for clips in (training, held_out))
    # A recording may be split by time. A whole clip on both sides is a copy of itself.
    pairs = [(c, trained[v]) for v, c in held.items() if v in trained and c.end is None]
    held = {video: clip for video, clip in held.items() if video not in trained}
    in_turn = [*filter(None, chain(*zip_longest(held.values(), trained.values())))]
    clips, rows = _signatures(in_turn[:_MAX_VIDEOS], seconds)
    if not clips:
        return Duplicates(pairs, 0, len(in_turn))
    contrast = rows.std(1) + 1e-3
    rows /= contrast[:, None] * rows.shape[1] ** 0.5
    frames = rows.reshape(len(rows), FRAMES, -1)
    change = FRAMES * frames.var(1).sum(1)
    limits = np.minimum(change + (_NOISE_IN_GREY_LEVELS / contrast) ** 2, _MAX_DISTANCE)
    is_held = np.array([clip.video in held for clip in clips])
    # As in the cross-validation, exact copies without a group stay together.
    names = [clip.group or fingerprint(clip.video) if cross_validated else '' for clip in clips]
    groups = np.unique([*map(str, names)], return_inverse=True)[1]
    scored, numbers = np.flatnonzero(is_held | cross_validated), np.arange(len(clips))
    for start in range(0, len(scored), _ROWS_AT_ONCE):
        part = scored[start : start + _ROWS_AT_ONCE, None]
        is_across = ~is_held & (is_held[part] | (groups[part] != groups) & (numbers < part))
        likeness = np.where(is_across, rows[part[:, 0]] @ rows.T, -1)
        for one, other, best in zip(part[:, 0], likeness.argmax(1), likeness.max(1), strict=True):
            if 2 - 2 * best <= min(limits[one], limits[other]):
                pairs.append((clips[one], clips[other]))
    return Duplicates(pairs, len(clips), len(in_turn))
