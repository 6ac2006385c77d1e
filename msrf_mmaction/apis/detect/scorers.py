"""Choosing the `Scorer` that fits a model."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ...core.errors import InputError
from ...events.detector import Scorer
from ...events.tracker import EventSettings
from ...runtime.poses import EstimateSkeleton
from ...runtime.video_model import VideoModel
from .snippet_scorer import SnippetScorer
from .stored_poses import StoredPoseScorer


class ModelScorer(Scorer, Protocol):
    settings: EventSettings
    """The model's own way from scores to events, which options may override."""


def scorer_maker(
    model: VideoModel, files: Sequence[str], skeletons: Any, window: float | None
) -> Callable[[str], ModelScorer]:
    """Check the options against the model, and return a function that makes a video's scorer."""
    model.check_skeletons(files, skeletons)
    # This loads the default estimator now, so that no video is blamed for its errors.
    steps = model.steps(skeletons)
    if model.snippet_network is None:
        from .pipeline_scorer import PipelineScorer  # slow, as it loads Numba

        return lambda video: PipelineScorer(model, video, skeletons, window)
    if window is not None:
        raise InputError("This model's window was fixed by its training. Leave --window out.")
    estimator = next((s.estimator for s in steps if isinstance(s, EstimateSkeleton)), None)
    if model.needs_skeletons and not estimator:
        return lambda video: StoredPoseScorer(model, video, skeletons)
    return lambda video: SnippetScorer(model, estimator)
