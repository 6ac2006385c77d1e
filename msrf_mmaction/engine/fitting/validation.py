"""Fitting a run's head, and reporting what its cross-validation says."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import Evaluator
from mmengine.runner import Runner
from torch import Tensor

from ...datasets import RecordingDataset
from ...events.tuning import DEFAULT_SETTINGS
from ...models.snippets import StatisticsHead
from ..runs.fingerprints import fingerprints_of
from .cross_validation import fit_head
from .event_metric import cross_validate_events, scored_videos
from .familiarity import remember_examples
from .out_of_fold import write_dump

Info = dict[str, Any]
# The share of its own classes' footage that a detector may take for unfamiliar. A model that has
# learnt a background needs that test less.
_REJECTED_CLIPS, _REJECTED_WINDOWS = 0.08, 0.01


def _numbered(names: Iterable[Any]) -> np.ndarray:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _clip_metrics(runner: Runner, records: Sequence[Info]) -> dict[str, Any]:
    metric = Evaluator(runner.cfg.get('test_evaluator') or {'type': 'AccMetric'}).metrics[0]
    metric.process(None, records)
    return metric.compute_metrics(metric.results)


def fit_and_validate(
    runner: Runner, head: StatisticsHead, read: Callable[[Tensor], Tensor], infos: Sequence[Info]
) -> tuple[dict[str, Any], Tensor]:
    """Fit the head to clips or windows, and return its metrics and the out-of-fold scores."""
    dataset = runner.train_dataloader.dataset.dataset
    classes = list(map(str, dataset.metainfo.get('classes') or range(head.num_classes)))
    targets = torch.zeros(len(infos), head.num_classes, dtype=torch.bool)
    for row, info in zip(targets, infos, strict=True):
        label = info['label']  # a multi-label clip's is a vector of zeros and ones
        row[label.bool() if isinstance(label, Tensor) else label] = True
    videos = [fingerprints_of(dataset).videos[info['filename']] for info in infos]
    pairs = list(zip(infos, videos, strict=True))
    # Without groups, at least the copies of a video stay together.
    groups = _numbered(info.get('group', video) for info, video in pairs)
    blocks = _numbered((video, info.get('block')) for info, video in pairs)
    fit = fit_head(head, read, targets, groups, blocks)
    runner.logger.info(f'Chosen by cross-validation: {fit.setting}')
    if len(fit.lone_classes):
        lone = ', '.join(classes[label] for label in fit.lone_classes[:10])
        runner.logger.warning(
            f'Each of these classes occurs in only one group or recording: {lone}. The estimated '
            'scores hold for that source, and will be lower for others.'
        )

    is_recordings = isinstance(dataset, RecordingDataset)
    rejected = _REJECTED_WINDOWS if is_recordings else _REJECTED_CLIPS
    remember_examples(head, read, targets.any(1).nonzero()[:, 0], fit.groups, rejected)
    if is_recordings:
        parts = list(scored_videos(zip(infos, fit.scores.numpy(), strict=True), dataset.stretches))
        head.event_settings, metrics = cross_validate_events(parts, classes, runner.work_dir)
    else:
        # Clips show no background, so an event must be about as sure as most clips' own classes.
        threshold = float(np.quantile(fit.scores[targets], 0.25).clip(0.5, 0.8))
        head.event_settings = replace(DEFAULT_SETTINGS, threshold=round(threshold, 2))
        metrics = _clip_metrics(runner, write_dump(runner, infos, fit.scores))
    shown = '  '.join(f'{name}: {value:.4f}' for name, value in metrics.items())
    runner.logger.info(f'Cross-validation in {fit.fold_count} folds:  {shown}')
    return metrics, fit.scores
