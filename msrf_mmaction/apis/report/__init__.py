"""The results of a finished run, and its `report.html`. docs/report.md describes the page."""

import json
import os
from pathlib import Path
from typing import Any

from mmengine.runner import Runner

from ...engine.fitting.event_metric import EVENTS_NAME, EventMetric
from ...engine.fitting.loops import FitHeadLoop
from ...engine.fitting.out_of_fold import DUMP_NAME
from ...engine.progress.predictions import Clip
from ...engine.progress.record import LOSS, RecordHook, curves_of, predictions_from, unit_of
from ...engine.runs.final_model import models_to_use
from ..compare.dumps import read_records
from .duplicates import Duplicates, find_duplicates
from .findings import Findings, clip_findings, event_findings, named_events
from .page import write_page

_MIN_DECODING_SECONDS, _DECODING_SHARE = 20, 0.1  # of the run's time, to look for copies


def _clips_in(dataset: Any) -> list[Clip]:
    if stretches := getattr(getattr(dataset, 'dataset', dataset), 'stretches', None):  # recordings
        return [*map(Clip.of, stretches)]
    count = len(dataset) if hasattr(dataset, 'get_data_info') else 0
    return [Clip.of(dataset.get_data_info(index)) for index in range(count)]


def _event_findings(title: str, stored: dict[str, Any], dataset: Any) -> Findings:
    events = named_events(stored, dataset.metainfo.get('classes') or ())
    return event_findings(title, events, {clip.video: clip.group for clip in _clips_in(dataset)})


def _cross_validation(runner: Runner, loop: FitHeadLoop) -> Findings:
    title, dataset = 'Cross-validation', loop.dataloader.dataset
    if 'false_alarms_per_hour' in loop.metrics:
        stored = json.loads(Path(runner.work_dir, EVENTS_NAME).read_bytes())
        return _event_findings(title, stored, dataset)
    predictions = predictions_from(read_records(Path(runner.work_dir, DUMP_NAME)), runner, dataset)
    return clip_findings(title, predictions, {}) if predictions else Findings(title)


def findings_of(runner: Runner, record: RecordHook) -> list[Findings]:
    """Return the results of the run's cross-validation, and of its validation or test."""
    findings = []
    if record.has_trained and isinstance(runner.train_loop, FitHeadLoop):
        findings.append(_cross_validation(runner, runner.train_loop))
    if record.evaluation:
        title, metrics, predictions = record.evaluation
        loop = runner.val_loop if record.has_trained else runner.test_loop
        metric = next(iter(loop.evaluator.metrics), None)
        if isinstance(metric, EventMetric):
            findings.append(_event_findings(title, metric.record, loop.dataloader.dataset))
        elif predictions:
            findings.append(clip_findings(title, predictions, metrics))
        else:
            findings.append(Findings(title, metrics=metrics))
    return findings


def _duplicates(runner: Runner, seconds: float) -> Duplicates | None:
    cross_validated = isinstance(runner.train_loop, FitHeadLoop)
    held_out = _clips_in(runner.val_dataloader.dataset) if runner.val_loop else []
    if not (cross_validated or held_out):
        return None
    return find_duplicates(
        _clips_in(runner.train_dataloader.dataset),
        held_out,
        cross_validated=cross_validated,
        seconds=max(_MIN_DECODING_SECONDS, _DECODING_SHARE * seconds),
    )


def write_training_report(runner: Runner, findings: list[Findings], seconds: float) -> Path:
    """Write the report of a training run that took `seconds`."""
    path, curves = Path(runner.work_dir, 'report.html'), curves_of(runner)
    path.unlink(missing_ok=True)  # if this fails, an earlier run's report must not pass for it
    write_page(
        path,
        findings,
        facts={'Model': ' or '.join(models_to_use(runner)), 'Config': runner.cfg.filename or ''},
        curves=curves if LOSS in curves else {},
        unit=unit_of(runner),
        duplicates=_duplicates(runner, seconds),
    )
    return path


def holds_training_run(folder: str | Path) -> bool:
    return os.path.exists(os.path.join(folder, 'last_checkpoint'))


def write_test_report(runner: Runner, findings: list[Findings]) -> Path:
    name = 'test_report.html' if holds_training_run(runner.work_dir) else 'report.html'
    path = Path(runner.work_dir, name)
    write_page(path, findings, facts={'Model': str(runner.cfg.load_from)}, curves={})
    return path
