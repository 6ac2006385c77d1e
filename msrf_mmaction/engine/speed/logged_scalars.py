"""mmengine waits for the GPU at every step, to log numbers that it prints only now and then.

Here logged tensors stay where they are until someone reads their history.
"""

from collections.abc import Callable
from typing import Any

from mmengine.logging import MessageHub
from mmengine.optim import OptimWrapper
from torch import Tensor

from ...upstream.patching import around, replaced

_MOST_UNREAD = 1000  # of one name; a run without a logger never reads them
_record = MessageHub.update_scalar


def _unread(hub: MessageHub) -> dict[str, list[tuple[Tensor, int, bool]]]:
    return vars(hub).setdefault('_unread', {})


def _fetch(hub: MessageHub, key: str) -> None:
    for entry in _unread(hub).pop(key, ()):  # one by one, since their devices may differ
        _record(hub, key, *entry)


def _record_later(
    hub: MessageHub, key: str, value: Any, count: int = 1, resumed: bool = True
) -> None:
    if not isinstance(value, Tensor):
        _fetch(hub, key)
        return _record(hub, key, value, count, resumed)
    entries = _unread(hub).setdefault(key, [])
    entries.append((value.detach().reshape(()).clone(), count, resumed))
    if len(entries) >= _MOST_UNREAD:
        _fetch(hub, key)


def _histories(hub: MessageHub) -> dict[str, Any]:
    for key in list(_unread(hub)):
        _fetch(hub, key)
    return hub._log_scalars


def _after_fetching(method: Callable[..., Any], hub: MessageHub, *args: Any, **kwargs: Any) -> Any:
    _histories(hub)
    return method(hub, *args, **kwargs)


def repair() -> None:
    MessageHub.update_scalar = _record_later
    MessageHub.log_scalars = property(_histories)
    around(MessageHub, 'state_dict')(_after_fetching)
    around(MessageHub, 'load_state_dict')(_after_fetching)

    @around(MessageHub, 'get_scalar')
    def fetch_only_this(get: Callable[..., Any], hub: MessageHub, key: str) -> Any:
        _fetch(hub, key)  # the timer reads its own history at every step
        return hub._log_scalars[key] if key in hub._log_scalars else get(hub, key)

    @around(OptimWrapper, '_clip_grad')
    def log_the_norm_as_a_tensor(clip_all: Callable[..., None], self: Any) -> None:
        clip = self.clip_func

        def clip_and_log(*args: Any, **kwargs: Any) -> None:
            if (norm := clip(*args, **kwargs)) is not None:
                self.message_hub.update_scalar(f'train/{self.grad_name}', norm)

        with replaced(self, 'clip_func', clip_and_log):
            clip_all(self)
