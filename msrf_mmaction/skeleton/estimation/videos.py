"""Estimating a video's poses, as an annotation in MMAction2's dense format."""

import os
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...core.files import PathLike
from ...core.prefetch import prefetched
from ...video import VideoReader
from .estimator import Estimator
from .journal import journalled
from .slots import into_slots

_MAX_BATCH_PIXELS = 2**26  # 32 frames of 1080p; larger frames come in smaller batches


def _people_from(reader: VideoReader, estimator: Estimator, start: int) -> Iterator[np.ndarray]:
    """Yield each frame's people from frame `start` on, decoding one batch ahead of the model."""
    frames = islice(reader.frames(), start, None)
    width, height = reader.size
    size = max(1, min(estimator.batch_size, _MAX_BATCH_PIXELS // (width * height)))
    with closing(prefetched(iter(lambda: list(islice(frames, size)), []))) as batches:
        for batch in batches:
            yield from estimator(batch)


def estimate_video(
    path: PathLike, estimator: Estimator, *, journal: Path | None = None, progress: bool = False
) -> dict[str, Any]:
    """Return `frame_dir`, `total_frames`, `img_shape`, `keypoint` and `keypoint_score`.

    Args:
        journal: A folder for partial results, used only for this video and estimator.
        progress: Show a bar if the video takes more than a moment.

    Raises:
        InputError: The video is unreadable or beyond the limits. The message names it.
    """
    reader = VideoReader(path, remember=False)
    people_from = partial(_people_from, reader, estimator)
    people = journalled(journal, people_from) if journal else people_from(0)
    name = Path(path).stem
    with tqdm(
        people, name[:30], len(reader), False, unit=' frames', delay=2, disable=not progress
    ) as counted:
        dense = into_slots(counted, estimator.model.joints, os.fspath(path))
    return {
        'frame_dir': name,
        'total_frames': dense.shape[1],
        'img_shape': reader.size[::-1],
        'original_shape': reader.size[::-1],
        'keypoint': dense[..., :2].copy(),
        'keypoint_score': dense[..., 2].copy(),
    }
