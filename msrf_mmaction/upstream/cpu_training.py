"""Makes distributed training and mixed precision work on CPUs. mmengine assumes a GPU for both."""

import atexit
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from mmaction.models.heads import BaseHead
from mmengine.device import get_device
from mmengine.dist import utils as dist_utils
from mmengine.hooks import Hook
from mmengine.model import MMDistributedDataParallel
from mmengine.optim.optimizer import amp_optimizer_wrapper as amp
from mmengine.runner import Runner
from torch import nn

from .patching import Original, around, replaced


class GlooBarrierHook(Hook):
    """Makes the ranks finish together, because one that exits during a gloo exchange aborts."""

    priority = 'LOWEST'

    def after_run(self, runner: Runner) -> None:
        if runner.distributed and dist.get_backend() == 'gloo':
            dist.barrier()


def _start_on_gloo(start: Original, backend: str, **options: Any) -> None:
    """Use gloo in place of NCCL when there is no GPU."""
    if get_device() != 'cpu':
        return start(backend, **options)
    with replaced(torch.cuda, 'set_device', lambda index: None):
        start('gloo' if backend == 'nccl' else backend, **options)
    atexit.register(lambda: dist.destroy_process_group() if dist.is_initialized() else None)


def _drop_gpu_ids(init: Original, self: Any, module: nn.Module, *args: Any, **kwargs: Any) -> None:
    """Drop `device_ids` for a model on the CPU."""
    if all(parameter.is_cpu for parameter in module.parameters()):
        kwargs.pop('device_ids', None)
    init(self, module, *args, **kwargs)


def _allow_sync_norm(check: Original, self: Any, module: nn.Module) -> None:
    """Allow SyncBatchNorm on a CPU, where our layers synchronise it over gloo."""
    if self.device_type != 'cpu':
        check(self, module)


def _allow_amp(init: Original, *args: Any, **kwargs: Any) -> None:
    """Allow mixed precision on a CPU. It uses bfloat16, which needs no loss scaling."""
    if get_device() != 'cpu':
        return init(*args, **kwargs)
    no_scaling = partial(torch.amp.GradScaler, enabled=False)
    with replaced(amp, 'is_cuda_available', lambda: True), replaced(amp, 'GradScaler', no_scaling):
        init(*args, **kwargs)


def _skip_empty_scaler(load: Original, self: Any, state_dict: dict) -> None:
    """Let a GPU resume a CPU run, whose loss scaler has saved an empty state."""
    load(self, {key: value for key, value in state_dict.items() if key != 'loss_scaler' or value})


def _float_scores(method: Original, head: Any, cls_scores: Any, *args: Any, **kwargs: Any) -> Any:
    """Convert bfloat16 scores to float32, because NumPy has no bfloat16."""
    if isinstance(cls_scores, torch.Tensor) and cls_scores.dtype == torch.bfloat16:
        cls_scores = cls_scores.float()
    return method(head, cls_scores, *args, **kwargs)


def repair() -> None:
    around(dist_utils, '_init_dist_pytorch', _start_on_gloo)
    around(dist_utils, '_init_dist_slurm', _start_on_gloo)
    around(MMDistributedDataParallel, '__init__', _drop_gpu_ids)
    around(MMDistributedDataParallel, '_passing_sync_batchnorm_handle', _allow_sync_norm)
    around(amp.AmpOptimWrapper, '__init__', _allow_amp)
    around(amp.AmpOptimWrapper, 'load_state_dict', _skip_empty_scaler)
    around(BaseHead, 'loss_by_feat', _float_scores)
    around(BaseHead, 'predict_by_feat', _float_scores)
