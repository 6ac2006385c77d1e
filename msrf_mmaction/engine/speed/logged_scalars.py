"""Leaves logged tensors on the device until the log is read.

mmengine converts each one to a number at once, and so waits for the GPU at every step.
"""

from functools import cached_property
from typing import Any

from mmengine.logging import MessageHub
from mmengine.runner import Runner
from torch import Tensor

_MAX_PENDING = 1000  # for each key; a run without a logger never reads them


class DeferredMessageHub(MessageHub):
    @cached_property
    def _pending(self) -> dict[str, list[tuple[Tensor, int, bool]]]:
        return {}  # not set in __init__, because an existing hub is converted to this class

    def _flush(self, *keys: str) -> None:
        for key in keys:
            for entry in self._pending.pop(key, ()):  # one by one, since their devices may differ
                super().update_scalar(key, *entry)

    def update_scalar(self, key: str, value: Any, count: int = 1, resumed: bool = True) -> None:
        if not isinstance(value, Tensor):
            self._flush(key)
            return super().update_scalar(key, value, count, resumed)
        entries = self._pending.setdefault(key, [])
        entries.append((value.detach().reshape(()).clone(), count, resumed))
        if len(entries) >= _MAX_PENDING:
            self._flush(key)

    @property
    def log_scalars(self) -> dict[str, Any]:
        self._flush(*self._pending)
        return self._log_scalars

    def get_scalar(self, key: str) -> Any:
        self._flush(key)  # only this key, because the timer reads its own history at every step
        return self._log_scalars[key] if key in self._log_scalars else super().get_scalar(key)

    def state_dict(self) -> dict:
        self._flush(*self._pending)
        return super().state_dict()


def defer_logging(runner: Runner) -> None:
    """Change only this runner's message hub and optimiser wrapper."""
    runner.message_hub.__class__ = DeferredMessageHub  # other objects already refer to this hub
    wrapper = runner.optim_wrapper
    if clip := getattr(wrapper, 'clip_func', None):

        def clip_and_log(*args: Any, **kwargs: Any) -> None:
            # mmengine would convert a returned norm to a number.
            if (norm := clip(*args, **kwargs)) is not None:
                wrapper.message_hub.update_scalar(f'train/{wrapper.grad_name}', norm)

        wrapper.clip_func = clip_and_log
