"""Inferring the joint layout from poses, because skeleton files do not record it."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ..core.errors import InputError
from .layouts import LAYOUTS, Layout
from .sources import SkeletonSource

_SAMPLED_VIDEOS, _SAMPLED_FRAMES = 200, 16
_CLEARLY_LOWER = 1 / 3


def sample_poses(source: SkeletonSource, videos: Sequence[str], joints: int) -> np.ndarray:
    """Return (poses, joints, 2) from some of the videos, with NaN for absent joints."""
    samples = [np.zeros((0, joints, 2))]
    for video in videos[:: len(videos) // _SAMPLED_VIDEOS + 1]:
        with suppress(InputError):  # reported when that video is loaded
            entry = source.entry(video)
            if entry.joints == joints:
                frames = np.linspace(0, entry.total_frames - 1, _SAMPLED_FRAMES)
                keypoints, scores = entry.poses(frames, entry.shape)
                samples.append(np.where(scores[0, ..., None] > 0, keypoints[0], np.nan))
    return np.concatenate(samples)


def _asymmetry(layout: Layout, poses: np.ndarray) -> float:
    """How much the left and right limbs differ in length on average, from 0 to 1."""
    limbs = np.array(layout.limbs)
    lengths, mirrored = (
        np.linalg.norm(poses[:, ends[:, 0]] - poses[:, ends[:, 1]], axis=-1)
        for ends in (limbs, np.array(layout.mirrored())[limbs])
    )
    total = np.nansum(lengths + mirrored)
    return np.abs(np.nansum(lengths - mirrored, axis=0)).sum() / total if total else np.nan


def detect_layout(poses: np.ndarray, assumed: str | None = None) -> str | None:
    """Name the layout of (poses, joints, 2), or return None if no layout has that many joints.

    Among layouts with as many joints, only the right one gives left and right limbs equal lengths.
    Without such evidence, the result is `assumed`, or else the first of them in `LAYOUTS`.
    """
    asymmetries = {
        name: _asymmetry(layout, poses)
        for name, layout in LAYOUTS.items()
        if layout.joints == poses.shape[1]
    }
    if not asymmetries:
        return None
    assumed = assumed or next(iter(asymmetries))
    best = min(asymmetries, key=asymmetries.__getitem__)
    return best if asymmetries[best] < _CLEARLY_LOWER * asymmetries[assumed] else assumed
