"""Reading an ablation's plan. docs/ablations.md describes the file."""

import os
import re
import shlex
import tomllib
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.config import DictAction

from ...core.errors import InputError
from ...core.files import PathLike
from ..shipped_configs import find_config

PLANS = Path(__file__).parents[2] / 'plans'
MAX_PLAN_BYTES = 1 << 20
MAX_TESTS = 2000  # variants x splits x seeds x tests

Options = Mapping[str, Any]
# mmengine would read `a=False, b=1` as the list [False], and `a=False;` as text. Both are true.
_BAD_SEPARATOR = re.compile(r'[,;]$|[,;\xa0][A-Za-z_][\w.]*=')
_ONLY_FOR_TRAINING = ('train_', 'optim_wrapper', 'param_scheduler', 'auto_scale_lr', 'load_from')
_TYPES = {
    'title': str,
    'config': str,
    'options': str,
    'splits': list,
    'seeds': list,
    'metrics': list,
    'variants': dict,
    'tests': dict,
}


@dataclass(frozen=True)
class Plan:
    path: Path
    title: str
    config: Path
    options: Options
    """Config overrides for every run."""
    variants: Mapping[str, Options]
    """Each variant's config overrides, by name. The first variant is the baseline."""
    tests: Mapping[str, Options]
    """Each test's config overrides, by name. Every trained model gets every test."""
    splits: tuple[int, ...]
    seeds: tuple[int, ...]
    metrics: tuple[str, ...]


def shipped_plans() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PLANS.glob('*.toml'))}


def read_plan(
    source: PathLike,
    *,
    config: PathLike | None = None,
    splits: Sequence[int] | None = None,
    seeds: Sequence[int] | None = None,
    cfg_options: Options | None = None,
) -> Plan:
    """Read a plan file, or the shipped plan of that name. Keyword arguments override the plan."""
    path, shipped = Path(source), shipped_plans()
    if not os.path.isfile(path):
        if (name := os.fspath(source).removesuffix('.toml')) not in shipped:
            raise InputError(f'{source} is not a file, nor a shipped plan: {", ".join(shipped)}.')
        path = shipped[name]
    fields = _read_toml(path)
    if config is None:
        beside = path.parent / fields['config']
        config = beside if beside.is_file() else fields['config']
    tests = fields.get('tests') or {'': ''}  # one unnamed test, with no overrides
    shared_options = _parse_options(path, 'options', fields.get('options', ''))
    plan = Plan(
        path=path,
        title=fields.get('title', path.stem),
        config=find_config(os.fspath(config)),
        options={**shared_options, **(cfg_options or {})},
        variants={key: _parse_options(path, key, text) for key, text in fields['variants'].items()},
        tests={key: _parse_options(path, key, text) for key, text in tests.items()},
        splits=_integers(path, 'splits', fields.get('splits', [1]) if splits is None else splits),
        seeds=_integers(path, 'seeds', fields.get('seeds', [0]) if seeds is None else seeds),
        metrics=tuple(map(str, fields.get('metrics') or ['top1'])),
    )
    _refuse_ineffective_options(plan, cfg_options or {})
    count = len(plan.variants) * len(plan.splits) * len(plan.seeds) * len(plan.tests)
    if count > MAX_TESTS:
        raise InputError(f'{path} asks for {count:,} tests in all. The limit is {MAX_TESTS:,}.')
    return plan


def _refuse_ineffective_options(plan: Plan, cfg_options: Options) -> None:
    """Refuse an option that would have no effect, which would make its row of the report wrong."""
    for name, options in (*plan.variants.items(), *plan.tests.items()):
        if clash := options.keys() & cfg_options.keys():
            raise InputError(
                f'{plan.path}: {name!r} sets {min(clash)}, so leave that out of --cfg-options.'
            )
    varied = {key for options in plan.variants.values() for key in options}
    for name, options in plan.tests.items():
        for key in options:
            if key in varied:
                raise InputError(
                    f'{plan.path}: the test {name!r} would undo a variant, as both set {key}.'
                )
            if key.startswith(_ONLY_FOR_TRAINING):
                raise InputError(
                    f'{plan.path}: a test trains nothing, so {key} belongs under [variants].'
                )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_PLAN_BYTES:
            raise InputError(f'{path} exceeds the limit of {MAX_PLAN_BYTES >> 20} MiB for a plan.')
        fields = tomllib.loads(path.read_text(encoding='utf-8-sig'))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f'{path} cannot be read as a plan, which is TOML: {error}') from error
    for key, value in fields.items():
        if key not in _TYPES:
            raise InputError(f'{path}: a plan has no {key!r}. Its keys are {", ".join(_TYPES)}.')
        if not isinstance(value, _TYPES[key]):
            kind = {str: 'text in quotes', list: 'a list', dict: f'a table, [{key}]'}[_TYPES[key]]
            raise InputError(f'{path}: {key} must be {kind}, not {value!r}.')
    for key in ('config', 'variants'):
        if not fields.get(key):
            raise InputError(f'{path} names no {key}.')
    return fields


def _parse_options(path: Path, name: str, text: Any) -> dict[str, Any]:
    """Parse what would follow --cfg-options on a command line."""
    if not isinstance(text, str):
        raise InputError(
            f"{path}: {name!r} must be options in quotes, such as 'model.backbone.scales=1,2', not "
            f'{text!r}. Quote a name that has a dot, and put top-level keys before the tables.'
        )
    parsed = Namespace()
    try:
        words = shlex.split(text.replace('\\\n', ' '))
        if any(map(_BAD_SEPARATOR.search, words)):
            raise ValueError(text)
        DictAction([], 'options')(None, parsed, words)
    except (ValueError, AssertionError) as error:
        raise InputError(
            f'{path}: {name!r} must be KEY=VALUE options, not {text!r}. Separate the options with '
            'plain spaces and no commas, and put no space inside an option.'
        ) from error
    return dict(parsed.options)


def _integers(path: Path, name: str, values: Sequence[Any]) -> tuple[int, ...]:
    are_whole = all(type(value) is int and 0 <= value < 2**31 for value in values)
    if not values or not are_whole or len(set(values)) < len(values):
        raise InputError(f'{path}: {name} must be distinct whole numbers, not {list(values)}.')
    return tuple(values)
