"""A plan's runs. Each lies in a folder named after its settings, where no others find it."""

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
from ...core.errors import InputError
from ...engine.data.splits_option import apply_split
from .plan import Options, Plan

RESULT = 'result.json'
FAILURE = 'failure.txt'

_OURS = ('work_dir', 'resume', 'launcher', 'experiment_name')
# Any other key at the top of a config is a variable, which is spent before options apply.
_READ_BY_THE_RUNNER = {
    *inspect.signature(Runner).parameters,
    *('custom_imports', 'runner_type', 'speed', 'compile', 'sync_bn', 'model_wrapper_cfg'),
    *('find_unused_parameters', 'activation_checkpointing', 'efficient_conv_bn_eval'),
} - {*_OURS, 'cfg'}
_WITHOUT_EFFECT = {*_OURS, 'log_level', 'num_workers', 'persistent_workers', 'pin_memory'}
_NAMING_FILES = {'ann_file', 'skeletons', 'source', 'load_from', 'pretrained', 'checkpoint'}


@dataclass(frozen=True)
class Job:
    """One call of the train or the test tool."""

    cfg: Config
    folder: Path

    @property
    def result(self) -> dict[str, Any] | None:
        """What the job found, once it has finished."""
        try:
            return json.loads((self.folder / RESULT).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None


@dataclass(frozen=True)
class Run:
    """One model: its training, and its tests by name."""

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
        waiting = [job for job in (self.training, *self.tests.values()) if job.result is None]
        if not waiting:
            return 'finished'
        if any((job.folder / FAILURE).exists() for job in waiting):
            return 'failed'
        return 'begun' if self.training.folder.exists() else 'new'


def runs_of(plan: Plan, work_dir: Path, processes: int | None) -> list[Run]:
    """All splits of a variant come before the next variant, and all variants before a new seed."""
    try:
        base = Config.fromfile(plan.config)
    except Exception as error:  # a config is a program
        raise InputError(f'{plan.config} cannot be read as a config: {error}') from error
    for split in set(plan.splits) - set(base.get('official_splits', [1])):
        raise InputError(f'{plan.config} has no split {split}. Choose others with --splits.')
    digest = cache(_file_digest)
    runs: dict[tuple[Path, ...], Run] = {}
    for seed, variant, split in product(plan.seeds, plan.variants, plan.splits):
        options = plan.options, plan.variants[variant]
        cfg = _configured(plan, base, split, seed, *options)
        _check_scales_can_learn(plan, cfg, plan.variants[variant])
        if (head := cfg.model.get('cls_head') or {}).get('type') == 'TwoStreamHead':
            head.pop('weights', None)  # only predictions use them, so one training serves all
        # The batch size counts for each process.
        name = _fingerprint([_for_training(cfg), processes or 1], digest)
        folder = work_dir / 'runs' / f'{plan.config.stem}-split{split}-seed{seed}-{name}'
        tests = {}
        for test, test_options in plan.tests.items():
            test_cfg = _configured(plan, base, split, seed, *options, test_options)
            settings = _for_training(test_cfg), test_cfg.test_dataloader, test_cfg.test_evaluator
            name = _fingerprint([*settings, test_cfg.test_cfg], digest)
            tests[test] = Job(test_cfg, folder / f'test-{name}')
        run = Run(variant, split, seed, Job(cfg, folder), tests)
        twin = runs.setdefault(tuple(job.folder for job in tests.values()), run)
        if twin is not run:
            raise InputError(f'{plan.path}: {twin.variant!r} and {variant!r} have equal settings.')
    return list(runs.values())


def _configured(plan: Plan, base: Config, split: int, seed: int, *layers: Options) -> Config:
    cfg = copy.deepcopy(base)
    for key, value in (option for layer in layers for option in layer.items()):
        if key in ('split', 'randomness.seed', *_OURS):
            raise InputError(
                f'{plan.path}: {key} cannot be an option. Use --splits, --seeds or --work-dir.'
            )
        if key.partition('.')[0] not in _READ_BY_THE_RUNNER:
            raise InputError(
                f'{plan.path}: the option {key} would change nothing, since the runner does not '
                'read it. A pipeline, for one, is at train_dataloader.dataset.pipeline.'
            )
        try:
            cfg.merge_from_dict({key: copy.deepcopy(value)})
        except (KeyError, TypeError) as error:
            raise InputError(f'{plan.path}: {key} does not fit {plan.config}: {error}') from error
    for key in ('model', 'train_dataloader', 'test_dataloader', 'test_evaluator', 'test_cfg'):
        if cfg.get(key) is None:
            raise InputError(f'{plan.config} has no {key}.')
    # Official validation lists are the test lists, so nothing may be chosen on them.
    cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None, resume=False, split=split)
    cfg.randomness = {**(cfg.get('randomness') or {}), 'seed': seed}
    cfg.merge_from_dict(
        {'default_hooks.checkpoint': dict(save_best=None, save_last=True, max_keep_ckpts=1)}
    )
    apply_split(cfg)
    return cfg


def _check_scales_can_learn(plan: Plan, cfg: Config, options: Options) -> None:
    """Frozen, learned fusion equals the baseline and a sum only spoils the starting weights."""
    for key in options:
        if found := re.fullmatch(r'(model\.backbone(?:\.\w+)?)\.(?:scales|fusion)', key):
            backbone = attrgetter(found[1])(cfg)
            if backbone.get('frozen_stages', -1) >= backbone.get('num_stages', 4):
                raise InputError(
                    f'{plan.config} freezes all of {found[1]}, so varying {key} would show nothing '
                    'about the scales. `msrf prepare --recipe full` writes a config that trains it.'
                )


def _for_training(cfg: Config) -> dict[str, Any]:
    return {
        key: value for key, value in cfg.to_dict().items() if not key.startswith(('test_', 'val_'))
    }


def _fingerprint(settings: Any, digest: Callable[[str], str | None]) -> str:
    """Hash the settings, and the lists, skeleton files and weights that they name."""

    def words(value: Any, root: str = '', is_file: bool = False) -> Iterator[Any]:
        if isinstance(value, Mapping):
            root = value.get('data_root') or ''
            for key in sorted(value.keys() - _WITHOUT_EFFECT, key=str):
                yield key, [*words(value[key], root, key in _NAMING_FILES)]
        elif isinstance(value, list | tuple):
            yield [[*words(item, root, is_file)] for item in value]
        elif is_file and isinstance(value, str):
            yield value, digest(os.path.expanduser(os.path.join(root, value)))
        else:
            yield value

    return hashlib.sha256(repr([*words(settings)]).encode()).hexdigest()[:12]


def _file_digest(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        return sha256(Path(path))
    except OSError as error:
        raise InputError(f'{path} cannot be read: {error.strerror}.') from error
