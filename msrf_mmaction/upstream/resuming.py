"""`--resume` trusts a pointer file that a kill can leave empty, and forgets `load_from`."""

import os
from collections.abc import Callable
from pathlib import Path

from mmengine.config import Config
from mmengine.runner import Runner, runner

from .patching import around


def repair() -> None:
    @around(runner, 'find_latest_checkpoint')
    def find_whole(find: Callable[[str], str | None], work_dir: str) -> str | None:
        named = find(work_dir)
        if named and ('://' in named or os.path.exists(named)):
            return named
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
