"""Lets `--cfg-options` name a path with spaces. mmengine deletes every space in a value."""

import re
from typing import Any

from mmengine.config import DictAction

from .patching import Original, around

_PLACEHOLDER = '\0'  # cannot occur in a command-line argument
# Spaces next to commas and brackets only format a list, so those may be deleted.
_INNER_SPACES = re.compile(r"""(?<=[^\s,=(\['"]) +(?=[^\s,)\]'"])""")


def _restored(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_restored, value))
    return value.replace(_PLACEHOLDER, ' ') if isinstance(value, str) else value


def _keep_spaces(
    parse: Original, action: Any, parser: Any, namespace: Any, values: list[str], *args: Any
) -> None:
    """Keep the spaces inside the values of --cfg-options."""
    escaped = [_INNER_SPACES.sub(lambda run: _PLACEHOLDER * len(run[0]), value) for value in values]
    parse(action, parser, namespace, escaped, *args)
    options = getattr(namespace, action.dest)
    options.update({key: _restored(value) for key, value in options.items()})


def repair() -> None:
    around(DictAction, '__call__', _keep_spaces)
