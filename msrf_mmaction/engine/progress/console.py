"""Showing a progress bar and a line for each epoch, in place of mmengine's log."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mmengine.hooks import Hook
from mmengine.logging import MMLogger, print_log
from mmengine.runner import Runner, checkpoint
from tqdm import tqdm

from ...upstream.patching import replaced
from ..fitting.loops import FitHeadLoop
from ..runs.same_run import progress
from .record import LOSS, curves_of, unit_of

_BAR = '{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left'


def _file_gets_all(logger: MMLogger, record: logging.LogRecord) -> None:
    """Pass a record to the log file. Print it only if it is a warning, or says that files moved."""
    is_warning = record.levelno >= logging.WARNING
    for handler in logger.handlers:
        if record.levelno < handler.level:
            continue
        if type(handler) is not logging.StreamHandler:
            handler.handle(record)
        elif (is_warning or record.module == 'earlier_runs') and handler.filter(record):
            tqdm.write(f'{record.levelname.title()}: ' * is_warning + record.getMessage())


def _log_instead_of_printing(text: str, logger: Any = None, level: int = logging.INFO) -> None:
    print_log(text, logger or 'current', level)


@contextmanager
def short_output() -> Iterator['ProgressHook']:
    """Keep mmengine's log off the screen, and yield the hook that takes its place."""
    with (
        replaced(MMLogger, 'callHandlers', _file_gets_all),
        replaced(checkpoint, 'print_log', _log_instead_of_printing),
        ExitStack() as bars,
    ):
        yield ProgressHook(bars)


class ProgressHook(Hook):
    """Prints what `RecordHook` records. Bars are drawn only on a terminal."""

    priority = 'LOWEST'

    def __init__(self, bars: ExitStack) -> None:
        self._bars = bars  # closes them if the run fails
        self._training: Any = None
        self._scoring: Any = None
        self._printed = 0  # the last epoch or step that has its line

    def _bar(self, title: str, total: int, done: int = 0) -> Any:
        # Without smoothing, the time left allows for the validations between epochs.
        options: Any = {'bar_format': _BAR, 'smoothing': 0, 'leave': False, 'dynamic_ncols': True}
        return self._bars.enter_context(
            tqdm(desc=title, total=total, initial=done, disable=None, **options)
        )

    def before_train(self, runner: Runner) -> None:
        self._printed, total, _ = progress(runner)
        if isinstance(runner.train_loop, FitHeadLoop):
            tqdm.write('Reading the videos, then fitting and cross-validating.')
        else:
            unit, clips = unit_of(runner), len(runner.train_dataloader.dataset)
            resumed = f', going on after {unit} {self._printed}' * bool(self._printed)
            tqdm.write(
                f'Training on {clips:,} clips for {total:,} {unit}{"s" * (total > 1)}{resumed}.'
            )
        self._training = self._bar('Training', runner.max_iters, runner.iter)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        self._print_new_line(runner)  # by now, the last epoch has had any validation

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self._training.update()
        if isinstance(runner.train_loop, FitHeadLoop) and runner.iter + 1 == runner.max_iters:
            self._training.bar_format = 'Fitting and cross-validating...'
            self._training.refresh()

    def after_train(self, runner: Runner) -> None:
        self._training.close()
        self._print_new_line(runner)

    def _print_new_line(self, runner: Runner) -> None:
        (done, total, _), curves = progress(runner), curves_of(runner)
        values = {name: curve[done] for name, curve in curves.items() if done in curve}
        if done > self._printed and values and LOSS in curves:
            self._printed = done
            figures = '  '.join(
                f'{name} {value:.1%}'
                if name.endswith((' accuracy', ' mAP'))
                else f'{name} {value:.3f}'
                for name, value in values.items()
            )
            tqdm.write(f'{unit_of(runner).title()} {done:{len(str(total))}}/{total}  {figures}')

    def before_val_epoch(self, runner: Runner) -> None:
        self._scoring = self._bar('Validating', len(runner.val_dataloader))

    def before_test_epoch(self, runner: Runner) -> None:
        self._scoring = self._bar('Testing', len(runner.test_dataloader))

    def _after_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self._scoring.update()

    def after_val(self, runner: Runner) -> None:
        self._scoring.close()

    def after_test(self, runner: Runner) -> None:
        self._scoring.close()
