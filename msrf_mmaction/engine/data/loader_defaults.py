"""The dataloader settings that suit a model with `ClipPreprocessor`.

They are not in the configs, where persistent workers would clash with `num_workers=0`, and the
collate function with any other preprocessor.
"""

import weakref
from typing import Any

from mmengine.runner import BaseLoop

from ...models.clip_batches import ClipPreprocessor, collate_clips
from ...upstream.patching import Original
from ..wrapped_model import model_of


def init_with_loader_defaults(init: Original, loop: BaseLoop, runner: Any, dataloader: Any) -> None:
    model = model_of(runner)
    preprocessor = getattr(model, 'data_preprocessor', None)
    if not (isinstance(preprocessor, ClipPreprocessor) and isinstance(dataloader, dict)):
        return init(loop, runner, dataloader)
    dataloader = {
        'collate_fn': collate_clips,
        'pin_memory': preprocessor.device.type == 'cuda',
        'persistent_workers': True,
        **dataloader,
    }
    dataloader['persistent_workers'] &= bool(dataloader.get('num_workers'))
    init(loop, runner, dataloader)
    # Keep the loader alive until the loop is gone. If the garbage collector frees both together,
    # the loader finds its queues closed, and waits five seconds for each worker.
    weakref.finalize(loop, id, loop.dataloader)
