"""`--resume` trusts a pointer file, forgets `load_from`, and drops a new schedule unannounced.

A kill can leave the pointer empty, and in a copy of a work folder it names the original.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner, runner

from ..core.errors import InputError
from .patching import around


def _schedule_ends(runner: Runner) -> list[int | None]:
    schedulers = runner.param_schedulers if isinstance(runner.param_schedulers, list) else []
    return [getattr(scheduler, 'end', None) for scheduler in schedulers]


def _is_in_out_dir(checkpoint: Path) -> bool:
    """A work folder has a pointer beside its checkpoints, and CheckpointHook's `out_dir` none."""
    return checkpoint.exists() and not checkpoint.with_name('last_checkpoint').exists()


def repair() -> None:
    @around(runner, 'find_latest_checkpoint')
    def find_whole(find: Callable[[str], str | None], work_dir: str) -> str | None:
        named = find(work_dir)
        if named and ('://' in named or _is_in_out_dir(Path(named))):
            return named
        if named and (own := Path(work_dir, Path(named).name)).exists():
            return str(own)
        saved = [*Path(work_dir).glob('epoch_*.pth'), *Path(work_dir).glob('iter_*.pth')]
        return str(max(saved, key=os.path.getmtime)) if saved else named or None

    @around(Runner, 'load_or_resume')
    def keep_start(load_or_resume: Callable[[Runner], None], self: Runner) -> None:
        load_or_resume(self)
        # With nothing to resume, a fine-tuning run would start from random weights.
        source = self.cfg.filename
        if self._resume and not self._has_loaded and source and os.path.isfile(source):
            start = Config.fromfile(source).get('load_from')
            if start:
                self.load_checkpoint(start)

    @around(Runner, 'resume')
    def note_source_and_schedule(
        resume: Callable[..., None], self: Runner, filename: str, *args: Any, **kwargs: Any
    ) -> None:
        configured = _schedule_ends(self)
        try:
            resume(self, filename, *args, **kwargs)
        except ValueError as error:
            if 'parameter group' not in str(error):  # torch's words for an optimiser's misfit
                raise
            raise InputError(
                f'{filename} is of a run with another model or optimiser, so it was not resumed. '
                'Give this run another --work-dir, or leave out --resume.'
            ) from error
        self.resumed_from = filename
        if any(configured) and _schedule_ends(self) != configured:
            self.logger.warning(
                "The learning rate follows the checkpoint's schedule, which has another length "
                "than the config's, and keeps its last value after that ends. For a new schedule, "
                'give the checkpoint as load_from, without --resume.'
            )
