"""Resuming by iteration decodes every batch so far, for hours, only to throw it away."""

from collections.abc import Callable
from itertools import chain, islice, repeat
from typing import Any

from mmengine.dataset import InfiniteSampler
from mmengine.runner import IterBasedTrainLoop

from .patching import around


def repair() -> None:
    @around(IterBasedTrainLoop, 'run')
    def skip_unread(run: Callable[[Any], Any], self: Any) -> Any:
        loader = self.dataloader
        sampler = loader.sampler
        if self.iter and loader.batch_size and isinstance(sampler, InfiniteSampler):
            del self.dataloader_iterator  # its workers have read ahead, from the start
            done = self.iter * loader.batch_size
            sampler.indices = islice(sampler._indices_of_rank(), done, None)
            self.dataloader_iterator = chain(repeat(None, self.iter), loader)
        return run(self)
