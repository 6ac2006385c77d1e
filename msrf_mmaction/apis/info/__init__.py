"""A model's size, arithmetic and speed."""

import os
import statistics
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import init_default_scope

from ...checkpoints.prediction_config import prediction_config
from ...core.errors import InputError, short_message
from ...core.files import PathLike
from ..poses.models import checked_device
from ..shipped_configs import find_config
from ..trained import Trained, load_trained
from .example import example_input
from .multiply_adds import count_multiply_adds

_TIMED_RUNS = 5


@dataclass(frozen=True)
class Info:
    backbone: str
    parameters: int
    view_shape: tuple[int, ...]
    """One view's (channels, frames, height, width). The counts and the time are for one view."""
    views: int
    """How many views the test pipeline takes from a video."""
    multiply_adds: int
    """With a convolution for each scale, as in the paper."""
    computed_multiply_adds: int
    """With the scales combined, as the fast paths compute them."""
    seconds: float
    """The median time of the network in float32, without decoding."""
    device: str
    threads: int


def _config_file(source: str) -> Path | None:
    """Return the config that `source` names, or None if it must be a checkpoint."""
    if source.endswith('.py'):
        return find_config(source)
    try:
        return None if os.path.exists(source) else find_config(source)
    except InputError:
        return None


def _untrained(path: Path, device: str) -> Trained:
    try:
        cfg = prediction_config(Config.fromfile(path).to_dict(), trusted=True)
        init_default_scope('mmaction')
        model = revert_sync_batchnorm(MODELS.build(cfg.model))
    except Exception as error:  # a bad config can raise nearly anything
        cause = error if isinstance(error, InputError) else short_message(error)
        raise InputError(f'Cannot use {path}. {cause}') from error
    return Trained(model.to(device).eval(), cfg, (), False, device)


def info(source: PathLike, *, config: PathLike | None = None, device: str | None = None) -> Info:
    """Measure a config file, a shipped config's name, or anything that `load_trained` takes."""
    source, device = os.fspath(source), checked_device(device)
    if config is None and (path := _config_file(source)):
        trained = _untrained(path, device)
    else:
        trained = load_trained(source, config=config, device=device)
    with tempfile.TemporaryDirectory() as scratch:
        prepared = example_input(trained, Path(scratch))
    clips, inputs = trained.clips(prepared), prepared['inputs']
    view: dict[str, Any] = {**prepared, 'inputs': inputs[: len(inputs) // len(clips)]}

    @torch.no_grad()
    def run() -> None:
        (sample,) = trained.model.test_step(pseudo_collate([view]))
        sample.pred_score.cpu()  # waits for a GPU

    try:
        counts = count_multiply_adds(trained.model, run)
        _warm_up, *seconds = timeit.repeat(run, number=1, repeat=1 + _TIMED_RUNS)
    except (RuntimeError, ImportError) as error:
        raise InputError(f'{source}: the network failed: {short_message(error)}') from error
    return Info(
        type(trained.model.backbone).__name__,
        sum(parameter.numel() for parameter in trained.model.parameters()),
        tuple(clips.shape[1:]),
        len(clips),
        *counts,
        statistics.median(seconds),
        device,
        torch.get_num_threads(),
    )
