"""Loading a checkpoint as a model that is ready to predict, with its pipeline and classes."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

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

from ...checkpoints.allowed_types import limit_model_size
from ...checkpoints.prediction_config import class_names_in, prediction_config
from ...checkpoints.stored_config import parse_config
from ...core.errors import InputError, short_message
from ...core.files import PathLike
from ...core.state_dicts import weights_in
from ...models.snippets import SnippetRecognizer
from ...ops.checks.verdicts import without_waiting
from ...runtime.exported import is_exported
from ...runtime.video_model import Step, VideoModel
from ...runtime.views import with_views
from ...skeleton.estimation.estimator import Estimator
from ...upstream.multi_label import is_multi_label
from ..loading import names_from
from ..poses.models import checked_device, load_estimator
from ..shipped_configs import find_config
from .features import classifier_inputs, classifiers
from .snippet_network import TorchSnippetNetwork


@dataclass(frozen=True)
class Trained(VideoModel):
    """A loaded model with its test pipeline and class names, as `load_trained` returns it."""

    model: Any
    """The recogniser, in eval mode. It also works with MMAction2's `inference_recognizer`."""
    cfg: Config
    """Only `model`, `test_pipeline` and `default_scope`, without any path."""
    classes: tuple[str, ...]
    has_names: bool
    device: str
    takes_batches: ClassVar[bool] = True

    @cached_property
    def pipeline_steps(self) -> list[Step]:
        with DefaultScope.overwrite_default_scope('mmaction'):
            return Compose(self.cfg.test_pipeline).transforms

    @cached_property
    def _default_estimator(self) -> Estimator:
        return load_estimator(device=self.device)

    @property
    def is_multi_label(self) -> bool:
        return is_multi_label(self.model.cls_head)

    @cached_property
    def snippet_network(self) -> TorchSnippetNetwork | None:
        is_small_recipe = isinstance(self.model, SnippetRecognizer)
        return TorchSnippetNetwork(self.model) if is_small_recipe else None

    def with_views(self, views: int | str) -> Self:
        variables = self.cfg.to_dict()
        pipeline = with_views(variables['test_pipeline'], views)
        return replace(self, cfg=Config(variables | {'test_pipeline': pipeline}))

    def clips(self, prepared: dict[str, Any]) -> Tensor:
        """Return the views as (views, C, T, H, W), also for a 2D model, whose inputs are frames."""
        inputs = prepared['inputs']
        if inputs.dim() == 5:
            return inputs
        sampler: Any = next(step for step in self.pipeline_steps if hasattr(step, 'num_clips'))
        return inputs.unflatten(0, (-1, sampler.num_clips * sampler.clip_len)).transpose(1, 2)

    def sample(self, prepared: dict[str, Any]) -> Any:
        """Return the model's `ActionDataSample`, whose `pred_score` averages all the views."""
        try:
            with torch.no_grad(), without_waiting():
                (sample,) = self.model.test_step(pseudo_collate([prepared]))
        except RuntimeError as error:  # frames too large for the memory, or too small
            raise InputError(f'The network failed: {short_message(error)}') from error
        if not sample.pred_score.isfinite().all():
            raise InputError('The scores are not numbers. Did the training diverge?')
        return sample

    def scores(self, prepared: dict[str, Any]) -> np.ndarray:
        return self.sample(prepared).pred_score.float().cpu().numpy()

    def check_features(self) -> None:
        if not classifiers(self.model.cls_head) or (self.model.test_cfg or {}).get('fcn_test'):
            raise InputError('The model gives no features, as it does not end in a linear layer.')

    def scores_and_features(self, prepared: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        with classifier_inputs(self.model.cls_head) as vectors:
            scores = self.scores(prepared)
        return scores, torch.cat(vectors, 1).float().mean(0).cpu().numpy()

    def batch_scores(self, inputs: Sequence[dict[str, Any]]) -> list[np.ndarray | None]:
        if len(inputs) < 2 or self.model.test_cfg:  # `max_testing_views` needs a batch size of 1
            return super().batch_scores(inputs)
        try:
            with torch.no_grad(), without_waiting():
                samples = self.model.test_step(pseudo_collate(inputs))
        except (RuntimeError, InputError):
            return super().batch_scores(inputs)
        scores = torch.stack([sample.pred_score for sample in samples]).float().cpu().numpy()
        return [row if np.isfinite(row).all() else None for row in scores]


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
        return names_from(label_map, names, count, source)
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
    if is_exported(source):
        raise InputError(f'{source} is an exported model. This needs the checkpoint (.pth).')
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
