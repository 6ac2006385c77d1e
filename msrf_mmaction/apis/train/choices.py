"""Applying --epochs, --batch-size and --workers to a config."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mmaction.registry import DATASETS
from mmengine.config import Config
from mmengine.registry import DefaultScope

from ...core.errors import InputError
from ...core.workers import core_count

_MAX_DEFAULT_WORKERS = 8  # more rarely help, and each holds batches in shared memory
_DURATIONS = ('milestones', 'step_size', 'periods', 'T_max', 'total_steps')


@dataclass(frozen=True)
class Choices:
    """The options that `msrf train` and `msrf test` add to MMAction2's."""

    epochs: int | None = None
    batch_size: int | None = None
    workers: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        for name, least in (('epochs', 1), ('batch_size', 1), ('workers', 0)):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(
                    f'--{name.replace("_", "-")} must be at least {least}, not {value}.'
                )

    def as_arguments(self) -> list[str]:
        numbers = {'epochs': self.epochs, 'batch-size': self.batch_size, 'workers': self.workers}
        given = [f'--{name}={value}' for name, value in numbers.items() if value is not None]
        return given + ['--verbose'] * self.verbose


def steps_in_epoch(cfg: Config, processes: int) -> int:
    """Count the steps from the dataset's size, because an iteration-based loop has no epochs."""
    loader = cfg.train_dataloader
    with DefaultScope.overwrite_default_scope(cfg.get('default_scope')):
        clips = len(DATASETS.build(loader.dataset))
    batches = math.ceil(clips / processes) / loader.get('batch_size', 1)
    return max(1, math.floor(batches) if loader.get('drop_last') else math.ceil(batches))


def _scaled_schedule(schedule: Any, ratio: float) -> Any:
    """Stretch a config's `param_scheduler`, and drop the phases that become too short to run."""

    def scaled(value: Any) -> Any:
        return (
            [*map(scaled, value)] if isinstance(value, Sequence) else max(1, round(value * ratio))
        )

    if isinstance(schedule, dict) and 'type' not in schedule:  # one for each optimiser
        return {name: _scaled_schedule(part, ratio) for name, part in schedule.items()}
    phases = []
    for old in [schedule] if isinstance(schedule, dict) else schedule:
        new = {**old, **{key: scaled(old[key]) for key in _DURATIONS if old.get(key)}}
        new |= {key: round(old[key] * ratio) for key in ('begin', 'end') if key in old}
        if 'end' in old:
            length = new['end'] - new.get('begin', 0)
            if old.get('T_max') == old['end'] - old.get('begin', 0):
                new['T_max'] = length
            # A warm-up of one update would lower the rate and never raise it again.
            is_warm_up = str(old['type']).startswith(('Linear', 'Constant'))
            if length < 1 + (is_warm_up and not old.get('convert_to_iter_based')):
                continue
        phases.append(new)
    return phases


def set_epochs(cfg: Config, epochs: int, processes: int) -> None:
    """Set the length of training, and scale the schedules with it."""
    loop = cfg.train_cfg
    key = 'max_iters' if loop.get('max_iters') else 'max_epochs'
    length = epochs * steps_in_epoch(cfg, processes) if key == 'max_iters' else epochs
    ratio, loop[key] = length / loop[key], length
    if cfg.get('param_scheduler'):
        cfg.param_scheduler = _scaled_schedule(cfg.param_scheduler, ratio) or None
    checkpoint = (cfg.get('default_hooks') or {}).get('checkpoint') or {}
    for owner, name in ((loop, 'val_begin'), (loop, 'val_interval'), (checkpoint, 'interval')):
        if owner.get(name, 0) > 1:
            owner[name] = max(1, round(owner[name] * min(ratio, 1)))


def machine_workers() -> int:
    """Share the cores among this node's processes. One core is best used without a worker."""
    cores = core_count() // int(os.environ.get('LOCAL_WORLD_SIZE') or 1)
    return min(cores, _MAX_DEFAULT_WORKERS) if cores > 1 else 0


def apply_choices(cfg: Config, stages: Sequence[str], choices: Choices) -> list[str]:
    """Change the config for the stages that will run. Return notes on options that do not apply."""
    notes, main_loader = [], cfg[f'{stages[0]}_dataloader']
    for loader in filter(None, (cfg.get(f'{stage}_dataloader') for stage in stages)):
        default = loader.get('num_workers', machine_workers())
        loader.num_workers = default if choices.workers is None else choices.workers
        if not loader.num_workers:  # torch refuses these without workers
            for key in ('persistent_workers', 'prefetch_factor'):
                loader.pop(key, None)
    if choices.batch_size and main_loader.dataset.get('type') == 'RecordingDataset':
        notes.append('Recordings are read one part at a time, so --batch-size is ignored.')
    elif choices.batch_size:
        main_loader.batch_size = choices.batch_size
    if choices.epochs and cfg.train_cfg.get('type') == 'FitHeadLoop':
        notes.append('This recipe is solved in one pass and has no epochs, so --epochs is ignored.')
    elif choices.epochs:
        processes = os.environ.get('WORLD_SIZE') or os.environ.get('SLURM_NTASKS') or 1
        set_epochs(cfg, choices.epochs, 1 if cfg.launcher == 'none' else int(processes))
    return notes
