"""Warns when a score includes videos that the weights were trained on."""

import os
from collections.abc import Iterable
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader, Runner

from ...checkpoints.stored_config import flattened
from .data_record import KEY, Record, as_tensors, record_in, record_of_run
from .fingerprints import fingerprints_of


def _seen_by(sources: Iterable[Any]) -> set[int]:
    """Return the fingerprints of the training videos of each source that is a local file."""
    seen: set[int] = set()
    for path in (os.path.expanduser(str(source)) for source in sources):
        if path.endswith(('.pth', '.pt')) and os.path.isfile(path):
            content = CheckpointLoader.load_checkpoint(path, map_location='cpu', logger='silent')
            seen |= record_in(content.get('meta') or {}).get('seen', set())
    return seen


class TrainedOnHook(Hook):
    """Stores the data record in each checkpoint, and compares every scored list with it."""

    priority = 'HIGHEST'  # so that the logger prints the count beside the scores

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._is_unrecorded = False
        self._record: Record = {}

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        meta = checkpoint.get('meta') or {}
        self._seen = record_in(meta).get('seen', set())
        self._is_unrecorded = KEY not in meta
        if isinstance(runner._load_from, list | tuple):  # joined checkpoints have no record
            self._seen |= _seen_by(runner._load_from)
            self._is_unrecorded = not self._seen

    def before_train(self, runner: Runner) -> None:
        if not runner.iter:
            model = flattened(runner.cfg.get('model'), 'model')
            starts = (model[key] for key in model if key.endswith(('.pretrained', '.checkpoint')))
            self._seen |= _seen_by(starts)
        self._record = record_of_run(runner)
        self._seen |= self._record['seen']
        self._is_unrecorded = False

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if self._record.get('train'):
            checkpoint['meta'][KEY] = as_tensors(self._record | {'seen': self._seen})

    def after_val_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        self._report(runner, runner.val_loop, metrics)

    def after_test_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        self._report(runner, runner.test_loop, metrics)

    def _report(self, runner: Runner, loop: Any, metrics: dict[str, Any] | None) -> None:
        videos = fingerprints_of(loop.dataloader.dataset).videos
        out_of_fold = (
            {key[0] for key in loop.out_of_fold.scores} if hasattr(loop, 'out_of_fold') else set()
        )
        if count := sum(video in out_of_fold for video in videos.values()):
            runner.logger.warning(
                f'The model was trained on {count} of the {len(videos)} videos scored here, so '
                'their scores are those of its cross-validation, from fits that had not seen them.'
            )
        overstated = self._seen - out_of_fold
        if known := [path for path, video in videos.items() if video in overstated]:
            runner.logger.warning(
                f'The model was trained on {len(known)} of the {len(videos)} videos scored here, '
                f'such as {known[0]}. These scores overstate how it does on new videos.'
            )
            if metrics:
                metrics['trained_on_videos'] = len(known)
        elif videos and self._is_unrecorded:
            runner.logger.warning(
                'The checkpoint does not record which videos it was trained on. Make sure that '
                'the videos scored here are not among them.'
            )
