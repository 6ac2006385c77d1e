"""Training and testing with the arguments of MMAction2's scripts, directly or through torchrun."""

import argparse
import os
import runpy
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.runner import runner

from ...core.errors import InputError
from ...core.outputs import make_work_folder
from ...engine.data.presence import require_data
from ...engine.data.splits_option import apply_split
from ...engine.usable_gpu import cpu_is_requested, require_usable_gpus
from ...runtime.exported import is_exported
from ...upstream.patching import replaced
from ..shipped_configs import CONFIGS, STOCK, find_config
from .choices import Choices, apply_choices
from .from_checkpoint import config_from_checkpoint, is_checkpoint, names_model
from .running import Tool, run

_STAGES = {'train': ('train', 'val'), 'test': ('test',)}
_STOCK_CHOICES = Choices(verbose=True)
_VALIDATION_KEYS = ('val_dataloader', 'val_cfg', 'val_evaluator')
_LAUNCHER_PID = 'MSRF_LAUNCHER_PID'  # tells the ranks which process started them


class _Parser(argparse.ArgumentParser):
    """Makes the stock test.py's second argument optional, for `msrf test MODEL`."""

    def add_argument(self, *names: Any, **options: Any) -> argparse.Action:
        action = super().add_argument(*names, **options)
        action.required &= names != ('checkpoint',)
        return action


def launch(
    tool: Tool,
    arguments: Sequence[str],
    *,
    processes: int | None = None,
    choices: Choices = _STOCK_CHOICES,
) -> None:
    """Train or test with the stock tool's command-line arguments; the config may be a shipped name.

    With `processes`, start that many on this node through torchrun, which reads NNODES,
    NODE_RANK, MASTER_ADDR and PORT from the environment as MMAction2's scripts do.
    """
    if launcher := os.environ.pop(_LAUNCHER_PID, None):
        threading.Thread(target=_stop_with_launcher, args=[int(launcher)], daemon=True).start()
    stock, options = stock_tool(tool, arguments)
    cfg = _merged(tool, _read_config(tool, options), options, stock['merge_args'])
    stages = _STAGES[tool]
    if not cfg.get(f'{tool}_dataloader'):
        raise InputError(f'{options.config} has no {tool}_dataloader, so it cannot {tool}.')
    require_data(cfg, stages)
    if tool == 'test':
        _require_checkpoint(cfg.load_from, 'Name one that training saved.')
    elif not options.resume and cfg.get('load_from'):
        _require_checkpoint(cfg.load_from, 'Train it first, or give --cfg-options load_from=PATH.')

    require_usable_gpus(processes)
    make_work_folder(cfg.work_dir)
    if processes is not None:
        with environment(**{_LAUNCHER_PID: str(os.getpid())}), _normal_signal_handling():
            return _torchrun(tool, [*choices.as_arguments(), *arguments], processes)
    run(tool, cfg, notes=apply_choices(cfg, stages, choices), verbose=choices.verbose)


def stock_tool(tool: Tool, arguments: Sequence[str]) -> tuple[dict[str, Any], argparse.Namespace]:
    """Return the globals of MMAction2's script, and `arguments` as its parser reads them."""
    script = STOCK / 'tools' / f'{tool}.py'
    stock = runpy.run_path(str(script))['main'].__globals__  # run_path itself returns a copy
    stock['argparse'] = SimpleNamespace(ArgumentParser=_Parser)
    with replaced(sys, 'argv', [f'msrf {tool}', *arguments]):
        return stock, stock['parse_args']()


def _read_config(tool: Tool, options: argparse.Namespace) -> Config:
    """Return the config. Afterwards, `options.checkpoint` is the model, wherever it was given."""
    if is_exported(options.config):
        raise InputError(
            f'{options.config} is an exported model, which only `msrf predict` and `msrf detect` '
            'run. To test the model, give the checkpoint that it was exported from.'
        )
    if tool == 'test' and names_model(options.config):
        data, options.checkpoint = options.checkpoint, options.config
        _require_checkpoint(options.checkpoint, 'Name one that training saved.')
        if data and is_checkpoint(data):
            raise InputError(f'Give one model, not both {options.config} and {data}.')
        return config_from_checkpoint(options.checkpoint, data, options.work_dir)
    if tool == 'test' and options.checkpoint is None:
        raise InputError('Name a model: msrf test MODEL.pth, or msrf test CONFIG MODEL.pth.')
    path = find_config(options.config)
    options.config, cfg = str(path), Config.fromfile(path)
    if any(path.resolve().is_relative_to(folder.resolve()) for folder in (CONFIGS, STOCK)):
        for loader in filter(None, (cfg.get(f'{stage}_dataloader') for stage in _STAGES[tool])):
            loader.pop('num_workers', None)  # it was chosen for another machine
    return cfg


def _merged(tool: Tool, cfg: Config, options: Any, merge_args: Callable[..., Config]) -> Config:
    """Apply the stock tool's options. Raise `InputError` where it would fail an assertion."""
    overrides = options.cfg_options or {}
    if tool == 'train' and options.no_validate:
        overrides = {k: v for k, v in overrides.items() if k.split('.')[0] not in _VALIDATION_KEYS}
    if getattr(options, 'seed', None) is not None:  # stock ignores it if the config sets a seed
        overrides = {'randomness.seed': options.seed, **overrides}
    options.cfg_options = overrides
    if tool == 'test':  # train.py's merge_args does these itself
        cfg.merge_from_dict({'launcher': options.launcher, **overrides})
        default_folder = cfg.get('work_dir') or f'./work_dirs/{Path(options.config).stem}'
        cfg.work_dir, cfg.load_from = options.work_dir or default_folder, options.checkpoint
    shows = getattr(options, 'show', False) or getattr(options, 'show_dir', None)
    if shows and 'visualization' not in cfg.get('default_hooks', {}):
        raise InputError(
            '--show and --show-dir need a VisualizationHook in default_hooks. To see what a model '
            'predicts, use `msrf predict --window SECONDS --captioned FILE` or `msrf explain`.'
        )
    try:
        cfg = merge_args(cfg, options)
    except AssertionError as error:
        raise InputError(str(error)) from None
    if tool == 'train' and options.resume == 'auto' and 'load_from' in overrides:
        # Resume the work folder's run, if any. The stock script would resume from `load_from`.
        cfg.resume = runner.find_latest_checkpoint(cfg.work_dir) is not None
        if cfg.resume:
            cfg.load_from = None
    apply_split(cfg)
    return cfg


def _require_checkpoint(sources: str | Sequence[str], advice: str) -> None:
    for source in [sources] if isinstance(sources, str) else sources:
        is_local = source.endswith('.pth') and '://' not in source
        if is_local and not Path(source).expanduser().is_file():
            raise InputError(f'The checkpoint {source} does not exist. {advice}')


def on_this_node_alone() -> dict[str, str]:
    """Return environment variables for a single-node launch on a free port."""
    with socket.create_server(('127.0.0.1', 0)) as probe:
        port = str(probe.getsockname()[1])
    return {'NNODES': '1', 'NODE_RANK': '0', 'MASTER_ADDR': '127.0.0.1', 'PORT': port}


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables inside a `with` block, and undo every change to them after it."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _stop_with_launcher(launcher: int) -> None:
    """Kill this rank when the launcher dies. A kill misses it, as it has its own process group."""
    while os.getppid() == launcher:
        time.sleep(0.1)
    os.killpg(0, signal.SIGKILL)  # this rank and its data workers


@contextmanager
def _normal_signal_handling() -> Iterator[None]:
    """Turn torchrun's SignalException into a normal exit, and restore the signal handlers."""
    from torch.distributed.elastic.multiprocessing.api import SignalException

    handlers = {number: signal.getsignal(number) for number in signal.Signals}
    try:
        yield
    except SignalException as error:
        if error.sigval == signal.SIGINT:
            raise KeyboardInterrupt from None
        raise SystemExit(128 + error.sigval) from None
    finally:
        for number, handler in handlers.items():
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)


def _torchrun(tool: Tool, arguments: Sequence[str], processes: int) -> None:
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    if processes < 1:
        raise InputError(f'The number of processes must be at least 1, not {processes}.')
    if get_device() == 'cpu' or cpu_is_requested():
        # torchrun would give each process one thread, which suits only GPUs.
        threads = str(max(1, torch.get_num_threads() // processes))
        os.environ.setdefault('MKL_NUM_THREADS', os.environ.setdefault('OMP_NUM_THREADS', threads))
    elif get_device() == 'cuda' and processes > torch.cuda.device_count():
        raise InputError(
            f'{processes} processes need a GPU each, but there are {torch.cuda.device_count()}.'
        )
    options = [
        f'--nnodes={os.environ.get("NNODES") or 1}',
        f'--node-rank={os.environ.get("NODE_RANK") or 0}',
        f'--master-addr={os.environ.get("MASTER_ADDR") or "127.0.0.1"}',
        f'--master-port={os.environ.get("PORT") or 29500}',
        f'--nproc-per-node={processes}',
    ]
    try:
        torchrun([*options, '--module', 'msrf_mmaction', tool, '--launcher=pytorch', *arguments])
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise InputError(
            f'Rank {rank} stopped with status {failure.exitcode}; its message is above.'
        ) from None
