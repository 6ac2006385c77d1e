"""mmengine refuses `--amp` on a CPU, and MMAction2's heads hand bfloat16 scores to NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from mmaction.models.heads import BaseHead
from mmengine.device import get_device
from mmengine.optim.optimizer import amp_optimizer_wrapper as amp

from .patching import around, replaced


def _with_float_scores(
    method: Callable[..., Any], head: Any, cls_scores: Any, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(cls_scores, torch.Tensor) and cls_scores.dtype == torch.bfloat16:
        cls_scores = cls_scores.float()
    return method(head, cls_scores, *args, **kwargs)


def repair() -> None:
    around(BaseHead, 'loss_by_feat')(_with_float_scores)
    around(BaseHead, 'predict_by_feat')(_with_float_scores)

    @around(amp.AmpOptimWrapper, '__init__')
    def allow_cpu(init: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        if get_device() != 'cpu':
            return init(*args, **kwargs)
        # A CPU autocasts to bfloat16, which has float32's range and needs no loss scaling.
        no_scaling = partial(torch.amp.GradScaler, enabled=False)
        with (
            replaced(amp, 'is_cuda_available', lambda: True),
            replaced(amp, 'GradScaler', no_scaling),
        ):
            init(*args, **kwargs)

    @around(amp.AmpOptimWrapper, 'load_state_dict')
    def skip_empty_scaler(load: Callable[..., None], self: Any, state_dict: dict) -> None:
        # A GPU's scaler refuses the empty state that a CPU run saves.
        load(
            self, {key: value for key, value in state_dict.items() if key != 'loss_scaler' or value}
        )
