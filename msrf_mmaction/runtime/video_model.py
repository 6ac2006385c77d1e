"""What a loaded checkpoint and a loaded export share: a test pipeline, and its poses."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np

from ..core.errors import InputError, short_message
from ..core.files import PathLike
from ..video import VideoError, VideoReader
from .snippet_network import SnippetNetwork
from .standalone import VideoDecode
from .steps import VideoInit

if TYPE_CHECKING:
    from ..skeleton.estimation.estimator import Estimator

Skeletons: TypeAlias = 'PathLike | Estimator | None'
"""A skeleton file or folder, or an estimator. None stands for the default of `msrf poses`."""
Step = Callable[[dict[str, Any]], Any]


def step_type(step: Step) -> str:
    """An exported model's steps are other classes than a checkpoint's, with the same names."""
    return type(step).__name__


def run_steps(steps: Sequence[Step], results: dict[str, Any]) -> dict[str, Any]:
    """Run a pipeline. Any failure is raised as an `InputError` that names the video."""
    video = results['filename']
    for step in steps:
        try:
            results = step(results)
        except Exception as error:  # stock steps fail on a bad video with nearly any exception
            if isinstance(error, InputError) and video in str(error):
                raise
            name = type(step).__name__
            raise VideoError(f'{video}: {name} failed: {short_message(error)}') from error
    return results


def video_results(video: PathLike) -> dict[str, Any]:
    """Return the dict that a dataset would pass to the pipeline for this video."""
    return {'filename': os.fspath(video), 'label': -1, 'start_index': 0, 'modality': 'RGB'}


def with_our_reader(steps: Sequence[Step]) -> list[Step]:
    """Replace a stock pipeline's steps that open and decode a video."""

    def ours(step: Step) -> Step:
        if step_type(step).endswith('Decode'):
            return VideoDecode(getattr(step, 'size', None))
        return VideoInit() if step_type(step).endswith('Init') else step

    return [ours(step) for step in steps]


def run_on_video(steps: Sequence[Step], video: PathLike) -> dict[str, Any]:
    """Run a whole pipeline on a video file."""
    if step_type(steps[0]) != 'VideoInit':
        VideoReader(video, remember=False)  # check it first: decord prints a bad file's bytes
        if os.path.isdir(video):  # only our reader takes a folder of frames
            steps = with_our_reader(steps)
    return run_steps(steps, video_results(video))


class VideoModel(ABC):
    """A model with its test pipeline and class names."""

    classes: tuple[str, ...]
    """A name for each score. Without `has_names` they are '0', '1' and so on."""
    has_names: bool
    device: str
    takes_batches: ClassVar[bool] = False
    """Whether it is faster to score several videos together, with `batch_scores`."""

    @property
    @abstractmethod
    def pipeline_steps(self) -> list[Step]: ...

    @property
    @abstractmethod
    def _default_estimator(self) -> 'Estimator': ...

    @property
    @abstractmethod
    def is_multi_label(self) -> bool: ...

    @property
    @abstractmethod
    def snippet_network(self) -> SnippetNetwork | None:
        """The small recipe's network as a detector runs it, or None for another model."""

    @abstractmethod
    def with_views(self, views: int | str) -> Self:
        """Return this model with another number of test views: CLIPS, or 'CLIPSxCROPS'."""

    @abstractmethod
    def scores(self, prepared: dict[str, Any]) -> np.ndarray:
        """Return each class's score, averaged over the views."""

    @abstractmethod
    def check_features(self) -> None:
        """Raise if the model cannot give features."""

    @abstractmethod
    def scores_and_features(self, prepared: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Also return the vector that the classifier reads, averaged over the views."""

    def batch_scores(self, inputs: Sequence[dict[str, Any]]) -> list[np.ndarray | None]:
        """Return each input's scores, or None if the caller must score it alone."""
        return [None] * len(inputs)

    @property
    def needs_skeletons(self) -> bool:
        return 'LoadSkeleton' in map(step_type, self.pipeline_steps)

    def steps(self, skeletons: Skeletons = None) -> list[Step]:
        """Return the steps of the test pipeline. A step that loads poses uses `skeletons`."""

        def with_poses(step: Any) -> Step:
            if isinstance(skeletons, str | os.PathLike):
                return replace(step, source=os.fspath(skeletons))
            from .poses import EstimateSkeleton, check_estimator  # slow, as it loads SciPy

            check_estimator(self.pipeline_steps, skeletons)
            return EstimateSkeleton(skeletons or self._default_estimator)

        return [with_poses(s) if step_type(s) == 'LoadSkeleton' else s for s in self.pipeline_steps]

    def check_skeletons(self, videos: Sequence[PathLike], skeletons: Skeletons) -> None:
        """Raise if the skeletons are unreadable, in the wrong layout, or shared by two videos."""
        if self.needs_skeletons and isinstance(skeletons, str | os.PathLike):
            from .poses import check_stored

            check_stored(self.pipeline_steps, skeletons, [os.fspath(video) for video in videos])

    def prepare(self, video: PathLike, skeletons: Skeletons = None) -> dict[str, Any]:
        """Run the test pipeline on a video, and return what `scores` takes.

        For a checkpoint that is `inputs`, unnormalised (views, C, T, H, W), and `data_samples`.
        """
        return run_on_video(self.steps(skeletons), video)
