"""Giving a scorer the poses from a skeleton file, in place of estimated ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.files import PathLike
from ...events.detector import Frame
from ...runtime.video_model import VideoModel, run_steps, step_type, video_results
from ...video import VideoReader
from .snippet_scorer import SnippetScorer


class FrameNumbers:
    """Stored skeletons are found by frame number, which only the file's index gives."""

    def __init__(self, video: str) -> None:
        self._timing = VideoReader(video, remember=False).timing

    def of(self, frames: Sequence[Frame]) -> dict[str, Any]:
        """Return the keys with which `LoadSkeleton` finds these frames."""
        timing = self._timing
        numbers = timing.frame_at([(frame.start + frame.end) / 2 for frame in frames])
        return {'frame_inds': numbers, 'total_frames': timing.frames, 'avg_fps': timing.fps}


class StoredPoseScorer(SnippetScorer):
    """The small recipe's scorer for one file, whose poses are looked up."""

    def __init__(self, trained: VideoModel, video: str, skeletons: PathLike) -> None:
        super().__init__(trained, self._people)  # type: ignore[arg-type]
        self._video, self._numbers = video, FrameNumbers(video)
        self._load = [s for s in trained.steps(skeletons) if step_type(s) == 'LoadSkeleton']
        self._snippet: Sequence[Frame] = ()

    def embed(self, snippet: Sequence[Frame]) -> Any:
        self._snippet = snippet
        return super().embed(snippet)

    def _people(self, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
        results = video_results(self._video) | self._numbers.of(self._snippet) | {'imgs': pictures}
        results = run_steps(self._load, results)
        poses = np.concatenate([results['keypoint'], results['keypoint_score'][..., None]], -1)
        return [people[people[..., 2].any(axis=1)] for people in poses.swapaxes(0, 1)]
