"""mmengine's distributed training assumes a GPU. Without one, use gloo and no device ids."""

import atexit
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from mmengine.device import get_device
from mmengine.dist import utils as dist_utils
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner

from .patching import around, replaced


def _start_on_gloo(start: Callable[..., None], backend: str, **options: Any) -> None:
    if get_device() != 'cpu':
        return start(backend, **options)
    with replaced(torch.cuda, 'set_device', lambda index: None):
        start('gloo' if backend == 'nccl' else backend, **options)
    atexit.register(lambda: dist.destroy_process_group() if dist.is_initialized() else None)


def _finish_together(run: Callable[[Runner], Any], runner: Runner) -> Any:
    # A process aborts if Python exits while a gloo thread still holds the last exchange's tensors.
    result = run(runner)
    if runner.distributed and dist.get_backend() == 'gloo':
        dist.barrier()
    return result


def repair() -> None:
    around(dist_utils, '_init_dist_pytorch')(_start_on_gloo)
    around(dist_utils, '_init_dist_slurm')(_start_on_gloo)
    for loop in ('train', 'val', 'test'):
        around(Runner, loop)(_finish_together)

    @around(MMDistributedDataParallel, '__init__')
    def drop_device_ids(
        init: Callable[..., None], self: Any, module: torch.nn.Module, *args: Any, **options: Any
    ) -> None:
        if all(parameter.is_cpu for parameter in module.parameters()):
            options.pop('device_ids', None)
        init(self, module, *args, **options)

    @around(MMDistributedDataParallel, '_passing_sync_batchnorm_handle')
    def allow_sync_norm(check: Callable[..., None], self: Any, module: torch.nn.Module) -> None:
        # Our CPU layers synchronise over gloo; any other SyncBatchNorm still refuses when called.
        if self.device_type != 'cpu':
            check(self, module)
