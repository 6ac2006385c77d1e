"""Repairs of `--resume`."""

import os
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dataset import InfiniteSampler
from mmengine.runner import IterBasedTrainLoop, Runner, runner

from .patching import Original, around


def _find_latest(find: Original, work_dir: str) -> str | None:
    """Find the checkpoint even if `last_checkpoint` is empty, or the folder was copied or moved."""
    named = find(work_dir)
    if named and '://' in named:
        return named
    if named and Path(named).exists() and not Path(named).with_name('last_checkpoint').exists():
        return named  # it is in a CheckpointHook's `out_dir`, not in another run's work folder
    if named and (own := Path(work_dir, Path(named).name)).exists():
        return str(own)
    saved = [*Path(work_dir).glob('epoch_*.pth'), *Path(work_dir).glob('iter_*.pth')]
    return str(max(saved, key=os.path.getmtime)) if saved else named or None


def _keep_load_from(load_or_resume: Original, self: Runner) -> None:
    """With nothing to resume, start from the config's `load_from`, not from random weights."""
    load_or_resume(self)
    config = self.cfg.filename
    found_nothing = self._resume and not self._has_loaded and config and os.path.isfile(config)
    if found_nothing and (start := Config.fromfile(config).get('load_from')):
        self.load_checkpoint(start)


def _skip_finished_batches(run: Original, loop: Any) -> Any:
    """When resuming, skip the finished batches without decoding them."""
    loader, sampler = loop.dataloader, loop.dataloader.sampler
    if loop.iter and loader.batch_size and isinstance(sampler, InfiniteSampler):
        del loop.dataloader_iterator  # its workers have already begun to read the first batches
        sampler.indices = islice(sampler._indices_of_rank(), loop.iter * loader.batch_size, None)
        loop.dataloader_iterator = chain(repeat(None, loop.iter), loader)
    return run(loop)


def repair() -> None:
    around(runner, 'find_latest_checkpoint', _find_latest)
    around(Runner, 'load_or_resume', _keep_load_from)
    around(IterBasedTrainLoop, 'run', _skip_finished_batches)
