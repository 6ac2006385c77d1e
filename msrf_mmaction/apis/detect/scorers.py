"""Choosing the `Scorer` that fits a model."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ...events.detector import Scorer
from ...events.tracker import EventSettings


class ModelScorer(Scorer, Protocol):
    settings: EventSettings
    """The model's own way from scores to events, which options may override."""


def scorer_maker(
    model: Any, files: Sequence[str], skeletons: Any, window: float | None
) -> Callable[[str], ModelScorer]:
    """Check the options against the model, and return a function that makes a video's scorer."""
    from .pipeline_scorer import PipelineScorer  # it imports torch

    model.check_skeletons(files, skeletons)
    model.steps(skeletons)  # loads the default estimator, so that no video is blamed for its errors
    return lambda video: PipelineScorer(model, video, skeletons, window)
