"""Running a finished config, then writing its report and saying how it went."""

import os
import shlex
import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Literal

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.runner import Runner

from ...core.errors import InputError, short_message
from ...engine.progress.console import short_output
from ...engine.progress.record import RecordHook
from ...engine.runs.final_model import models_to_use
from ..report import findings_of, write_test_report, write_training_report
from ..report.findings import Findings

Tool = Literal['train', 'test']


def run(tool: Tool, cfg: Config, *, verbose: bool, notes: Sequence[str] = ()) -> None:
    """Train or test as MMAction2's scripts do. With `verbose`, the output is theirs too."""
    started, record = time.monotonic(), RecordHook()
    with nullcontext() if verbose else short_output() as progress:
        runner = _build_runner(cfg)
        for note in notes:
            runner.logger.warning(note)
        for hook in filter(None, (record, progress if runner.rank == 0 else None)):
            runner.register_hook(hook)
        getattr(runner, tool)()
        if runner.rank != 0:
            return
        say = (lambda line: None) if verbose else print
        findings: list[Findings] = []
        try:
            findings = findings_of(runner, record)
            for line in (line for part in findings for line in _score_lines(part)):
                say(line)
            if tool == 'test':
                say(f'Report: {_shown(write_test_report(runner, findings))}')
            elif record.has_trained:
                seconds = time.monotonic() - started
                say(f'Report: {_shown(write_training_report(runner, findings, seconds))}')
        except Exception as error:  # the model is saved, and must still be named
            runner.logger.warning(f'The report could not be written: {short_message(error)}')
        say(f'Full log: {_shown(runner.logger.log_file)}')
        if tool == 'train' and (models := [*map(_shown, models_to_use(runner))]):
            say(f'Next: {_next_command(models[0], findings)}')
            say(f'The model to use is {" or ".join(models)}')


def _build_runner(cfg: Config) -> Runner:
    try:
        return RUNNERS.build(cfg) if 'runner_type' in cfg else Runner.from_cfg(cfg)
    except ImportError as error:  # such as TensorBoard
        raise InputError(f'The config needs a package that is not installed: {error}') from error


def _shown(path: object) -> str:
    return str(path).removeprefix(os.getcwd() + os.sep)


def _score_lines(findings: Findings) -> list[str]:
    lines = [
        f'{findings.title}, on {findings.scored}:' if findings.scored else f'{findings.title}:'
    ]
    for score in findings.scores:
        lines.append(
            f'  {score.name} {score.value}' + f' ({score.uncertainty})' * bool(score.interval)
        )
    if findings.metrics:
        lines.append(''.join(f'  {name}: {value:.4f}' for name, value in findings.metrics.items()))
    return lines


def _next_command(model: str, findings: Sequence[Findings]) -> str:
    if any(part.events for part in findings):
        return f'msrf detect {shlex.quote(model)} VIDEO'
    return f'msrf predict {shlex.quote(model)} VIDEO'
