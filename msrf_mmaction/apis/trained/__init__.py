"""Loading a checkpoint as a model that is ready to predict, with its pipeline and classes."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from mmaction.registry import MODELS
from mmcv.transforms import Compose
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope, init_default_scope
from mmengine.runner import CheckpointLoader
from mmengine.runner.checkpoint import _load_checkpoint_to_model
from torch import Tensor

from ...annotations.label_maps import read_label_map
from ...checkpoints.allowed_types import limit_model_size
from ...checkpoints.prediction_config import class_names_in, prediction_config
from ...checkpoints.stored_config import parse_config
from ...core.errors import InputError, short_message
from ...core.files import PathLike
from ...core.state_dicts import weights_in
from ...skeleton.estimation.estimator import Estimator
from ...skeleton.sources import SkeletonSource
from ...transforms import LoadSkeleton, VideoInit
from ...video import VideoError, VideoReader
from ..poses.models import checked_device, load_estimator
from ..shipped_configs import find_config
from .poses import EstimateSkeleton, check_estimator, check_stored_layout

Skeletons = PathLike | Estimator | None
"""A skeleton file or folder, or an estimator. None stands for the default of `msrf poses`."""
Step = Callable[[dict[str, Any]], Any]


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


def run_on_video(steps: Sequence[Step], video: PathLike) -> dict[str, Any]:
    """Run a whole pipeline on a video file."""
    if os.path.isdir(video):  # a video reader would append .mp4 and try to open that
        raise VideoError(f'{video} is a folder. Name the videos in it.')
    if not isinstance(steps[0], VideoInit):
        VideoReader(video, remember=False)  # check it first: decord prints a bad file's bytes
    return run_steps(steps, video_results(video))


@dataclass(frozen=True)
class Trained:
    """A loaded model with its test pipeline and class names, as `load_trained` returns it."""

    model: Any
    """The recogniser, in eval mode. It also works with MMAction2's `inference_recognizer`."""
    cfg: Config
    """Only `model`, `test_pipeline` and `default_scope`, without any path."""
    classes: tuple[str, ...]
    """A name for each score. Without `has_names` they are '0', '1' and so on."""
    has_names: bool
    device: str

    @cached_property
    def _steps(self) -> list[Step]:
        with DefaultScope.overwrite_default_scope('mmaction'):
            return Compose(self.cfg.test_pipeline).transforms

    @cached_property
    def _default_estimator(self) -> Estimator:
        return load_estimator(device=self.device)

    @property
    def needs_skeletons(self) -> bool:
        return any(isinstance(step, LoadSkeleton) for step in self._steps)

    def steps(self, skeletons: Skeletons = None) -> list[Step]:
        """Return the steps of the test pipeline. A step that loads poses uses `skeletons`."""

        def replaced(step: LoadSkeleton) -> Step:
            if isinstance(skeletons, str | os.PathLike):
                return LoadSkeleton(os.fspath(skeletons), frame_step=step.frame_step)
            check_estimator(self._steps, skeletons)
            return EstimateSkeleton(skeletons or self._default_estimator)

        return [replaced(step) if isinstance(step, LoadSkeleton) else step for step in self._steps]

    def check_skeletons(self, videos: Sequence[PathLike], skeletons: Skeletons) -> None:
        """Raise if the skeletons are unreadable, in the wrong layout, or shared by two videos."""
        if self.needs_skeletons and isinstance(skeletons, str | os.PathLike):
            source, paths = SkeletonSource(skeletons), [os.fspath(video) for video in videos]
            source.check_distinct(paths)
            check_stored_layout(self._steps, source, paths)

    def prepare(self, video: PathLike, skeletons: Skeletons = None) -> dict[str, Any]:
        """Return a video's `inputs`, unnormalised (views, C, T, H, W), and its `data_samples`."""
        return run_on_video(self.steps(skeletons), video)

    def sample(self, prepared: dict[str, Any]) -> Any:
        """Return the model's `ActionDataSample`, whose `pred_score` averages all the views."""
        try:
            with torch.no_grad():
                (sample,) = self.model.test_step(pseudo_collate([prepared]))
        except RuntimeError as error:  # frames too large for the memory, or too small
            raise InputError(f'The network failed: {short_message(error)}') from error
        if not sample.pred_score.isfinite().all():
            raise InputError('The scores are not numbers. Did the training diverge?')
        return sample

    def scores(self, prepared: dict[str, Any]) -> np.ndarray:
        """Return each class's score, averaged over the views."""
        return self.sample(prepared).pred_score.float().cpu().numpy()


@contextmanager
def _as_input_error(before: str, after: str = '') -> Iterator[None]:
    """Turn any exception into an `InputError`, because a bad config can raise nearly anything."""
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, InputError) else f'{short_message(error).rstrip(".")}.'
        raise InputError(f'{before} {cause} {after}'.strip()) from error


def _read_checkpoint(source: str) -> tuple[dict[str, Tensor], Mapping[str, Any]]:
    """Return a checkpoint's weights and its `meta` dict."""
    try:
        content = CheckpointLoader.load_checkpoint(source, map_location='cpu', logger='silent')
    except OSError as error:
        raise InputError(f'Cannot read the checkpoint {source}: {short_message(error)}') from error
    weights = weights_in(content, source)
    for key in [key for key, value in weights.items() if not torch.is_tensor(value)]:
        del weights[key]
    meta = content.get('meta')
    return weights, meta if isinstance(meta, dict) else {}


def _names(count: int, source: str, label_map: PathLike | None, *stored: Any) -> tuple[str, ...]:
    """Return the class names from the label map, or else the first `stored` list that exists."""
    names = next((names for names in stored if isinstance(names, list | tuple) and names), ())
    if label_map is not None:
        given = tuple(read_label_map(label_map, map(str, names)).values())
        if len(given) != count:
            raise InputError(f'{label_map} names {len(given)} classes, but {source} has {count}.')
        return given
    if names and (len(names) != count or not all(isinstance(n, str | int) for n in names)):
        warnings.warn(
            f'The class names in {source} do not fit its {count} classes, so labels are numbers.',
            stacklevel=1,
        )
        return ()
    return tuple(map(str, names))


def load_trained(
    source: PathLike,
    *,
    config: PathLike | Config | None = None,
    device: str | None = None,
    label_map: PathLike | None = None,
) -> Trained:
    """Build the model that a checkpoint describes, without running any code from it.

    Args:
        source: Anything that mmengine's `CheckpointLoader` takes.
        config: A config file or a shipped config's name, in place of the checkpoint's own. Like
            every config file it is run as Python.
        device: 'cpu', 'cuda' or 'cuda:N'. By default a GPU if there is one.
        label_map: A file of class names, in place of the checkpoint's own.

    Raises:
        InputError: The checkpoint or config is unreadable, unsafe, or does not fit the other.
    """
    source, device = os.fspath(source), checked_device(device)
    weights, meta = _read_checkpoint(source)
    init_default_scope('mmaction')
    name = source if config is None else 'the config' if isinstance(config, Config) else config
    advice = 'Give the config that trained it as --config FILE.' if config is None else ''
    with _as_input_error(f'Cannot use {name}.', advice):
        if config is None:
            variables = parse_config(meta.get('cfg'))
        elif isinstance(config, Config):
            variables = config.to_dict()
        else:
            variables = Config.fromfile(find_config(os.fspath(config))).to_dict()
        cfg = prediction_config(variables, trusted=config is not None)
        Compose(cfg.test_pipeline)  # a wrong step should fail here, not at every video
        with limit_model_size(weights) if config is None else nullcontext():
            model = revert_sync_batchnorm(MODELS.build(cfg.model))
        count = model.cls_head.num_classes
    try:
        _load_checkpoint_to_model(model, {'state_dict': weights}, strict=True)
    except RuntimeError as error:
        raise InputError(f'{source} does not fit the config: {short_message(error)}') from error
    # Without `average_clips`, a stock head returns the logits of each view.
    model.cls_head.average_clips = model.cls_head.average_clips or 'prob'
    model.cfg = cfg
    model.to(device).eval()
    dataset = meta.get('dataset_meta')
    stored = dataset.get('classes') if isinstance(dataset, dict) else None
    names = _names(count, source, label_map, stored, class_names_in(variables))
    return Trained(model, cfg, names or tuple(map(str, range(count))), bool(names), device)
