"""Expanding a plan into runs. Each run's folder is named after a hash of its settings."""

import copy
import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from ...checkpoints.hashes import sha256
from ...core.errors import InputError, short_message
from ...engine.data.splits_option import apply_split
from .plan import Options, Plan

RESULT = 'result.json'
FAILURE = 'failure.txt'

_RESERVED_KEYS = ('work_dir', 'resume', 'launcher', 'experiment_name')
# Any other top-level key is a plain variable. It was used while the config file ran, so
# overriding it afterwards has no effect.
_RUNNER_KEYS = {
    *inspect.signature(Runner).parameters,
    *('custom_imports', 'runner_type', 'speed', 'compile', 'sync_bn', 'model_wrapper_cfg'),
    *('find_unused_parameters', 'activation_checkpointing', 'efficient_conv_bn_eval'),
} - {*_RESERVED_KEYS, 'cfg'}
_UNHASHED_KEYS = {*_RESERVED_KEYS, 'log_level', 'num_workers', 'persistent_workers', 'pin_memory'}
_FILE_KEYS = {'ann_file', 'skeletons', 'source', 'load_from', 'pretrained', 'checkpoint'}


@dataclass(frozen=True)
class Job:
    """One call of the train or the test tool."""

    cfg: Config
    folder: Path

    @property
    def result(self) -> dict[str, Any] | None:
        """The job's saved result, or None if the job has not finished."""
        try:
            return json.loads((self.folder / RESULT).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None


@dataclass(frozen=True)
class Run:
    """One variant on one split and seed: a training job, and its test jobs by name."""

    variant: str
    split: int
    seed: int
    training: Job
    tests: Mapping[str, Job]

    def __str__(self) -> str:
        return f'{self.variant!r}, split {self.split}, seed {self.seed}'

    @property
    def state(self) -> str:
        """'finished', 'failed', 'begun' or 'new'."""
        unfinished = [job for job in (self.training, *self.tests.values()) if job.result is None]
        if not unfinished:
            return 'finished'
        if any((job.folder / FAILURE).exists() for job in unfinished):
            return 'failed'
        return 'begun' if self.training.folder.exists() else 'new'


def runs_of(plan: Plan, work_dir: Path, processes: int | None) -> list[Run]:
    """Return the plan's runs, ordered by seed, then by variant, then by split."""
    try:
        base = Config.fromfile(plan.config)
    except Exception as error:  # a config is Python, and can raise anything
        raise InputError(f'{plan.config} is not a valid config: {short_message(error)}') from error
    for split in set(plan.splits) - set(base.get('official_splits', [1])):
        raise InputError(f'{plan.config} has no split {split}. Choose others with --splits.')
    digest = cache(_file_digest)
    runs: dict[tuple[Path, ...], Run] = {}
    for seed, variant, split in product(plan.seeds, plan.variants, plan.splits):
        options = plan.options, plan.variants[variant]
        cfg = _build_config(plan, base, split, seed, *options)
        _check_scales_can_learn(plan, cfg, plan.variants[variant])
        if (head := cfg.model.get('cls_head') or {}).get('type') == 'TwoStreamHead':
            head.pop('weights', None)  # only testing uses them, so variants can share a training
        # The batch size is per process, so the number of processes changes the result.
        name = _settings_hash([_training_settings(cfg), processes or 1], digest)
        folder = work_dir / 'runs' / f'{plan.config.stem}-split{split}-seed{seed}-{name}'
        tests = {}
        for test, test_options in plan.tests.items():
            test_cfg = _build_config(plan, base, split, seed, *options, test_options)
            test_settings = [test_cfg[f'test_{key}'] for key in ('dataloader', 'evaluator', 'cfg')]
            name = _settings_hash([_training_settings(test_cfg), *test_settings], digest)
            tests[test] = Job(test_cfg, folder / f'test-{name}')
        run = Run(variant, split, seed, Job(cfg, folder), tests)
        first = runs.setdefault(tuple(job.folder for job in tests.values()), run)
        if first is not run:
            raise InputError(f'{plan.path}: {first.variant!r} and {variant!r} have equal settings.')
    return list(runs.values())


def _build_config(plan: Plan, base: Config, split: int, seed: int, *layers: Options) -> Config:
    cfg = copy.deepcopy(base)
    for key, value in (option for layer in layers for option in layer.items()):
        if key in ('split', 'randomness.seed', *_RESERVED_KEYS):
            raise InputError(
                f'{plan.path}: {key} cannot be an option. Use --splits, --seeds or --work-dir.'
            )
        if key.partition('.')[0] not in _RUNNER_KEYS:
            raise InputError(
                f'{plan.path}: the option {key} would change nothing, since the runner does not '
                'read it. To change a pipeline, set train_dataloader.dataset.pipeline.'
            )
        try:
            cfg.merge_from_dict({key: copy.deepcopy(value)})
        except (KeyError, TypeError) as error:
            raise InputError(f'{plan.path}: {key} does not fit {plan.config}: {error}') from error
    for key in ('model', 'train_dataloader', 'test_dataloader', 'test_evaluator', 'test_cfg'):
        if cfg.get(key) is None:
            raise InputError(f'{plan.config} has no {key}.')
    # The official validation lists are the test lists, so no checkpoint may be chosen on them.
    cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None, resume=False, split=split)
    cfg.randomness = {**(cfg.get('randomness') or {}), 'seed': seed}
    cfg.merge_from_dict(
        {'default_hooks.checkpoint': dict(save_best=None, save_last=True, max_keep_ckpts=1)}
    )
    apply_split(cfg)
    return cfg


def _check_scales_can_learn(plan: Plan, cfg: Config, options: Options) -> None:
    """Refuse to vary the scales of a fully frozen backbone, which cannot learn to use them."""
    for key in options:
        if found := re.fullmatch(r'(model\.backbone(?:\.\w+)?)\.(?:scales|fusion)', key):
            backbone = attrgetter(found[1])(cfg)
            if backbone.get('frozen_stages', -1) >= backbone.get('num_stages', 4):
                raise InputError(
                    f'{plan.config} freezes all of {found[1]}, so varying {key} would show nothing '
                    'about the scales. `msrf prepare --recipe full` writes a config that trains it.'
                )


def _training_settings(cfg: Config) -> dict[str, Any]:
    return {k: v for k, v in cfg.to_dict().items() if not k.startswith(('test_', 'val_'))}


def _settings_hash(settings: Any, digest: Callable[[str], str | None]) -> str:
    """Hash the settings, and the contents of the lists, skeletons and weights that they name."""

    def flatten(value: Any, root: str = '', is_file: bool = False) -> Iterator[Any]:
        if isinstance(value, Mapping):
            root = value.get('data_root') or ''
            for key in sorted(value.keys() - _UNHASHED_KEYS, key=str):
                yield key, [*flatten(value[key], root, key in _FILE_KEYS)]
        elif isinstance(value, list | tuple):
            yield [[*flatten(item, root, is_file)] for item in value]
        elif is_file and isinstance(value, str):
            yield value, digest(os.path.expanduser(os.path.join(root, value)))
        else:
            yield value

    return hashlib.sha256(repr([*flatten(settings)]).encode()).hexdigest()[:12]


def _file_digest(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        return sha256(Path(path))
    except OSError as error:
        raise InputError(f'{path} cannot be read: {error.strerror}.') from error
