"""Scoring windows of frames with any model, through its test pipeline."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ...events.detector import Frame
from ...events.tracker import EventSettings
from ...runtime.video_model import Skeletons, VideoModel, run_steps, step_type, video_results
from ...shots.footage import THUMBNAIL_SIZE
from ..predict.windows import SlidingWindows
from .stored_poses import FrameNumbers

_FPS = 30  # faster video is thinned to this rate, for which stock samplers are made
_SHORTEST_WINDOW = 2  # seconds
_WINDOWS_OVERLAPPING = 4
# A softmax gives some class a large share of any footage, so it must be surer than a sigmoid.
_SOFTMAX_THRESHOLD = 0.7


class PipelineScorer:
    """Treats each window as a short video. Only the frames that the model samples are converted.

    Args:
        video: The name for errors, and the file whose stored `skeletons` are loaded.
        seconds: A window's length. By default the span of the model's clips, and at least 2.
    """

    stride = 1 / _FPS

    def __init__(
        self, trained: VideoModel, video: str, skeletons: Skeletons, seconds: float | None = None
    ) -> None:
        self._trained, self._video = trained, video
        steps = trained.steps(skeletons)
        pipeline = SlidingWindows.of_pipeline(steps, 0, 0)
        self._sampling, self._after_decoding = pipeline.sampling, pipeline.loading[1:]
        self._size = getattr(steps[len(pipeline.sampling) + 1], 'size', None)
        spans = [
            getattr(s, 'clip_len', 1) * getattr(s, 'frame_interval', 1) for s in self._sampling
        ]
        frames = seconds * _FPS if seconds else max([_SHORTEST_WINDOW * _FPS, *spans])
        self.window = max(round(frames), 2)
        self.hop = max(self.window // _WINDOWS_OVERLAPPING, 1)
        self._is_multi_label = trained.is_multi_label
        self.settings = EventSettings(0.5 if self._is_multi_label else _SOFTMAX_THRESHOLD)
        has_stored_poses = trained.needs_skeletons and isinstance(skeletons, str | os.PathLike)
        self._numbers = FrameNumbers(video) if has_stored_poses else None

    def embed(self, snippet: Sequence[Frame]) -> tuple[Frame, Any]:
        """Keep the key frame unconverted, with a function that makes its thumbnail once."""
        return snippet[1], cache(lambda: snippet[1].pixels(THUMBNAIL_SIZE))

    def score(self, embeddings: Sequence[tuple[Frame, Any]]) -> np.ndarray:
        # Slower video repeats its frames. The model was trained on each frame once.
        frames, thumbnails = zip(
            *{pair[0].start: pair for pair in embeddings}.values(), strict=True
        )
        fps = len(frames) / sum(frame.end - frame.start for frame in frames)
        results = video_results(self._video)
        results.update(total_frames=len(frames), avg_fps=min(fps, _FPS))
        if 'ShotEntropySampleFrames' in map(step_type, self._sampling):
            results['array'] = [thumbnail() for thumbnail in thumbnails]
        results = run_steps(self._sampling, results)
        results.pop('array', None)
        chosen = np.ravel(results['frame_inds']).tolist()
        pictures = {n: frames[n].pixels(self._size and tuple(self._size)) for n in set(chosen)}
        shape = pictures[chosen[0]].shape[:2]
        images = [pictures[n].copy() for n in chosen]  # later steps write into them
        results.update(imgs=images, original_shape=shape, img_shape=shape)
        if self._numbers:
            results |= self._numbers.of([frames[n] for n in chosen])
        scores = self._trained.scores(run_steps(self._after_decoding, results))
        return scores if self._is_multi_label else scores * (scores == scores.max())
