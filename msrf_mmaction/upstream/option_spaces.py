"""`--cfg-options` deletes every space in a value, so it cannot name a path that has one."""

import re
from collections.abc import Callable
from typing import Any

from mmengine.config import DictAction

from .patching import around

_STAND_IN = '\0'  # cannot occur in an argument


def _restored(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_restored, value))
    return value.replace(_STAND_IN, ' ') if isinstance(value, str) else value


def repair() -> None:
    @around(DictAction, '__call__')
    def keep_spaces(
        parse: Callable[..., None],
        self: Any,
        parser: Any,
        namespace: Any,
        values: list[str],
        *args: Any,
    ) -> None:
        # Spaces beside commas and brackets only lay a list out.
        inner = r"""(?<=[^\s,=(\['"]) +(?=[^\s,)\]'"])"""
        parse(
            self,
            parser,
            namespace,
            [re.sub(inner, lambda run: _STAND_IN * len(run[0]), value) for value in values],
            *args,
        )
        options = getattr(namespace, self.dest)
        options.update({key: _restored(value) for key, value in options.items()})
