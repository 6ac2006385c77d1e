"""Training and testing one run of an ablation with MMAction2's train and test tools."""

import gc
import json
import shutil
import traceback
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.runner import CheckpointLoader, runner

from ...core.atomic import atomic_path
from ...core.errors import InputError
from ..compare.dumps import read_dump
from ..train import Tool, environment, launch, on_this_node_alone
from ..train.choices import steps_in_epoch
from .grid import FAILURE, RESULT, Job, Run


def complete_run(run: Run, processes: int | None) -> None:
    """Run the unfinished jobs of a run. A job that fails leaves its traceback in its folder."""
    _run_unless_finished(run.training, partial(_train, run.training, processes))
    for test in run.tests.values():
        _run_unless_finished(test, partial(_test, test, run.training, processes))


def _run_unless_finished(job: Job, work: Callable[[], dict[str, Any]]) -> None:
    if job.result is not None:
        return
    job.folder.mkdir(parents=True, exist_ok=True)
    (job.folder / FAILURE).unlink(missing_ok=True)
    try:
        result = work()
    except Exception:
        (job.folder / FAILURE).write_text(traceback.format_exc(), 'utf-8', 'replace')
        raise
    with atomic_path(job.folder / RESULT) as path:
        path.write_text(json.dumps(result, indent=1))


def _train(job: Job, processes: int | None) -> dict[str, Any]:
    _launch('train', job, ['--resume'], processes)
    # A checkpoint stores the duration of every step, including those before training resumed.
    checkpoint = CheckpointLoader.load_checkpoint(_last_checkpoint(job), map_location='cpu')
    step_seconds = checkpoint['message_hub']['log_scalars']['train/time'].data[0]
    steps = steps_in_epoch(job.cfg, processes or 1)
    return {'seconds_per_epoch': seconds_per_epoch(step_seconds, steps)}


def _test(job: Job, training: Job, processes: int | None) -> dict[str, Any]:
    logs, dump = job.folder / 'test', job.folder / 'scores.pkl'
    shutil.rmtree(logs, ignore_errors=True)  # left by an interrupted attempt
    _launch('test', job, [_last_checkpoint(training), '--dump', str(dump)], processes)
    videos = len(read_dump(dump).labels)
    [written] = logs.glob('*/*.json')
    metrics = json.loads(written.read_bytes())
    return {'videos': videos, 'metrics': {k: v for k, v in metrics.items() if '/' in k}}


def _launch(tool: Tool, job: Job, arguments: Sequence[str], processes: int | None) -> None:
    # Write out the loaded config, because the user's file may have changed since it was hashed.
    settings = job.folder / 'settings.py'
    job.cfg.dump(settings)
    # mmengine reuses loggers and visualisers by name, so each job needs unique names.
    keys = ['experiment_name', *(['visualizer.name'] if job.cfg.get('visualizer') else [])]
    names = [f'{key}={tool}_{uuid.uuid4().hex[:8]}' for key in keys]
    options = [f'--work-dir={job.folder / tool}', '--cfg-options', *names]
    with environment(**on_this_node_alone()):
        try:
            launch(tool, [str(settings), *arguments, *options], processes=processes)
        finally:
            torch.compiler.reset()  # or later models would exceed its limit of recompilations
            gc.collect()  # reference cycles keep the runner and its model alive
            torch.cuda.empty_cache()


def _last_checkpoint(training: Job) -> str:
    checkpoint = runner.find_latest_checkpoint(str(training.folder / 'train'))
    if checkpoint is None or not Path(checkpoint).is_file():
        raise InputError(f'{training.folder} has no checkpoint. Delete the folder to train again.')
    return checkpoint


def seconds_per_epoch(step_seconds: np.ndarray, steps: int) -> float:
    """Return the median epoch time. With three epochs or more, this leaves out the warm-up."""
    epochs = len(step_seconds) // steps
    if not epochs:
        return float(np.mean(step_seconds) * steps)
    return float(np.median(step_seconds[: epochs * steps].reshape(epochs, steps).sum(1)))
