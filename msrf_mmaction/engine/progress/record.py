"""Recording what a run's summary and report need: its losses, metrics and predictions."""

from numbers import Real
from typing import Any, NamedTuple

import torch
from mmengine import dist
from mmengine.hooks import Hook
from mmengine.runner import IterBasedTrainLoop, Runner

from ...datasets.bad_videos import STANDS_IN_FOR
from ...upstream.multi_label import is_multi_label
from ..runs.final_model import models_to_use
from ..wrapped_model import model_of
from .predictions import Predictions

_CURVES = 'curves'  # in mmengine's message hub, which a resumed run gets back
_LOSSES_WITHOUT_EPOCHS = 20  # how often an iteration-based run averages its loss
_METRIC_NAMES = {'acc/top1': 'accuracy', 'acc/mean_average_precision': 'mAP'}
LOSS = 'loss'


class Evaluation(NamedTuple):
    title: str
    metrics: dict[str, float]
    predictions: Predictions | None
    """None unless the model gives each labelled clip one row of scores."""


def unit_of(runner: Runner) -> str:
    return 'step' if isinstance(runner.train_loop, IterBasedTrainLoop) else 'epoch'


def curves_of(runner: Runner) -> dict[str, dict[int, float]]:
    """Return the loss and the first validation metric, by epoch or step."""
    if runner.message_hub.get_info(_CURVES) is None:
        runner.message_hub.update_info(_CURVES, {})
    return runner.message_hub.get_info(_CURVES)


def predictions_from(records: list[Any], runner: Runner, dataset: Any) -> Predictions | None:
    head: Any = getattr(model_of(runner), 'cls_head', None)
    classes = getattr(dataset, 'metainfo', {}).get('classes') or ()
    multi_label = hasattr(head, 'multi_class') and is_multi_label(head)
    return Predictions.of(records, classes, multi_label=multi_label)


class RecordHook(Hook):
    """Keeps the curves, and on rank 0 the `evaluation` of the model to use."""

    priority = 'LOW'  # before a checkpoint is saved, so that it holds the curves

    def __init__(self) -> None:
        self.evaluation: Evaluation | None = None
        self.has_trained = False
        self._loss_sum: Any = 0
        self._loss_count = 0
        self._metrics: dict[str, float] = {}
        self._batches: list[list[int]] = []
        self._records: dict[int, dict[str, Any]] = {}
        self._best_before: list[str] = []
        self._is_of_best = False

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.has_trained = True
        if outputs and LOSS in outputs:
            # Summed on the device, so that no step waits for it.
            self._loss_sum += torch.as_tensor(outputs[LOSS]).detach().float()
            self._loss_count += 1
        done, total = runner.iter + 1, runner.max_iters
        interval = max(1, total // _LOSSES_WITHOUT_EPOCHS)
        if unit_of(runner) == 'step' and (done % interval == 0 or done == total):
            self._record_loss(runner, done)

    def after_train_epoch(self, runner: Runner) -> None:
        self._record_loss(runner, runner.epoch + 1)

    def _record_loss(self, runner: Runner, position: int) -> None:
        if self._loss_count:
            mean = float(self._loss_sum) / self._loss_count
            curves_of(runner).setdefault(LOSS, {})[position] = mean
        self._loss_sum = self._loss_count = 0

    def _after_iter(
        self,
        runner: Runner,
        batch_idx: int,
        data_batch: Any = None,
        outputs: Any = None,
        mode: str = 'train',
    ) -> None:
        """mmengine calls this after each step of validation and testing."""
        loader = getattr(runner, f'{mode}_loop').dataloader
        if not (isinstance(outputs, list) and hasattr(loader.dataset, 'get_data_info')):
            return
        if batch_idx == 0:  # mmengine's samplers give the same order until the epoch changes
            self._batches, self._records = list(loader.batch_sampler or ()), {}
        indices = self._batches[batch_idx] if batch_idx < len(self._batches) else ()
        for index, sample in zip(indices, outputs, strict=False):
            scores, label = (getattr(sample, name, None) for name in ('pred_score', 'gt_label'))
            is_scored = torch.is_tensor(scores) and scores.ndim == 1 and torch.is_tensor(label)
            if is_scored and STANDS_IN_FOR not in sample:
                info = loader.dataset.get_data_info(index)
                self._records[index] = {
                    **{k: info.get(k) for k in ('filename', 'frame_dir', 'group', 'start', 'end')},
                    'pred_score': sample.pred_score.float().cpu().numpy(),
                    'gt_label': sample.gt_label.cpu().numpy(),
                }

    def before_val(self, runner: Runner) -> None:
        self._best_before = models_to_use(runner, only_best=True)[:1]

    def after_val_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        self._metrics = {k: float(v) for k, v in (metrics or {}).items() if isinstance(v, Real)}

    def after_test_epoch(self, runner: Runner, metrics: dict[str, Any] | None = None) -> None:
        self.after_val_epoch(runner, metrics)

    def after_val(self, runner: Runner) -> None:
        unit = unit_of(runner)
        position = runner.iter if unit == 'step' else runner.epoch
        for name, value in [*self._metrics.items()][:1]:
            curve = f'validation {_METRIC_NAMES.get(name, name)}'
            curves_of(runner).setdefault(curve, {})[position] = value
        title = f'Validation at {unit} {position}' if LOSS in curves_of(runner) else 'Validation'
        best = models_to_use(runner, only_best=True)[:1]
        is_best = best != self._best_before
        if best and not is_best:  # kept only if the run was resumed after its best epoch
            title += ' (the model to use is an earlier one)'
        evaluation = self._evaluation(runner, runner.val_loop, title)
        if is_best or not self._is_of_best:
            self.evaluation, self._is_of_best = evaluation, is_best

    def after_test(self, runner: Runner) -> None:
        self.evaluation = self._evaluation(runner, runner.test_loop, 'Test')

    def _evaluation(self, runner: Runner, loop: Any, title: str) -> Evaluation:
        ranks = dist.gather_object(self._records) or ()
        by_index = {index: record for rank in ranks for index, record in rank.items()}
        records, self._records = [by_index[index] for index in sorted(by_index)], {}
        predictions = predictions_from(records, runner, loop.dataloader.dataset)
        return Evaluation(title, self._metrics, predictions)
