"""Stops a run whose loss, weights or scores are NaN or infinite."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import torch
from mmengine.dist import barrier
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.structures import BaseDataElement
from torch import Tensor
from torch.utils._pytree import tree_leaves

from ..core.errors import InputError

STEPS_BETWEEN_CHECKS = 50  # reading a loss waits for the GPU
MAX_SKIPPED_STEPS = 10  # how many steps in a row a float16 loss scaler may skip


class FiniteValuesHook(Hook):
    """Raises `InputError` before NaN or infinite weights are saved, or such scores reported.

    Each rank checks its own values. When one rank stops, the launcher stops the others.
    """

    priority = 'HIGHEST'

    def __init__(self) -> None:
        self._unread_losses: list[tuple[int, Tensor]] = []
        self._bad_steps_in_a_row = 0
        self._is_training = False
        self._last_saved: str | None = None  # the newest checkpoint before the latest step

    def after_train(self, runner: Runner) -> None:
        self._is_training = False

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._is_training = True
        if isinstance(outputs, dict) and 'loss' in outputs:
            self._unread_losses.append((runner.iter + 1, torch.as_tensor(outputs['loss']).detach()))
        self._last_saved = runner.message_hub.get_info('last_ckpt')
        if len(self._unread_losses) >= STEPS_BETWEEN_CHECKS:
            self._check_losses(runner)

    def before_save_checkpoint(self, runner: Runner, checkpoint: Any = None) -> None:
        self._check_losses(runner)
        self._check_weights(runner)

    after_train_epoch = before_save_checkpoint

    def before_val_epoch(self, runner: Runner) -> None:
        barrier()  # or a rank could stop the run while rank 0 is still saving

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if not (symptom := _find_bad_scores(() if outputs is None else outputs)):
            return
        if self._is_training:
            self._mark_checkpoint_as_diverged(runner)
            self._stop(symptom)
        raise InputError(
            f'There is no accuracy to report: {symptom}. The model has probably diverged, so use '
            'an earlier checkpoint.'
        )

    after_test_iter = after_val_iter

    def _mark_checkpoint_as_diverged(self, runner: Runner) -> None:
        """Rename the checkpoint just saved: its weights are finite, but its scores are not."""
        newest = runner.message_hub.get_info('last_ckpt')
        if newest == self._last_saved:
            return
        pointer = Path(runner.work_dir, 'last_checkpoint')
        with suppress(FileNotFoundError):  # another rank was first, or the file is remote
            Path(newest).rename(f'{newest}.diverged')
            if self._last_saved:
                pointer.write_text(self._last_saved)
            else:
                pointer.unlink()

    def _check_losses(self, runner: Runner) -> None:
        # A loss scaler skips a step that overflowed, which leaves the weights as they were.
        scaler = getattr(runner.optim_wrapper, 'loss_scaler', None)
        allowed = MAX_SKIPPED_STEPS if scaler and scaler.is_enabled() else 0
        unread, self._unread_losses = self._unread_losses, []
        for step, loss in unread:
            value = loss.sum().item()
            self._bad_steps_in_a_row = 0 if math.isfinite(value) else self._bad_steps_in_a_row + 1
            if self._bad_steps_in_a_row > allowed:
                self._stop(f'the loss was {value} at step {step}')

    def _check_weights(self, runner: Runner) -> None:
        # Other buffers, such as attention masks, may hold infinities on purpose.
        statistics = [
            (name, buffer)
            for name, buffer in runner.model.named_buffers()
            if name.endswith(('running_mean', 'running_var'))
        ]
        for name, values in [*runner.model.named_parameters(), *statistics]:
            if not values.isfinite().all():
                self._stop(f'{name} holds NaN or infinite values')

    def _stop(self, symptom: str) -> NoReturn:
        kept = f'The last good checkpoint is {self._last_saved}. ' if self._last_saved else ''
        raise InputError(
            f'Training diverged: {symptom}. {kept}Lower optim_wrapper.optimizer.lr, or set '
            'optim_wrapper.clip_grad.max_norm.'
        )


def _find_bad_scores(samples: Sequence[Any]) -> str | None:
    for sample in samples:
        if not isinstance(sample, BaseDataElement):
            continue
        scores = tree_leaves([value for key, value in sample.items() if key.endswith('_score')])
        if any(isinstance(values, Tensor) and not values.isfinite().all() for values in scores):
            return f'the scores for {sample.get("video_path", "a video")} are NaN or infinite'
    return None
