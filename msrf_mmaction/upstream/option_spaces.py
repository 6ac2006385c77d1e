"""Lets `--cfg-options` name a path with spaces. mmengine deletes every space in a value."""

import re
from typing import Any

from mmengine.config import DictAction
from torch.utils._pytree import tree_map_only

from .patching import Original, around

_PLACEHOLDER = '\0'  # cannot occur in a command-line argument
# Spaces next to commas and brackets only format a list, so those may be deleted.
_INNER_SPACES = re.compile(r"""(?<=[^\s,=(\['"]) +(?=[^\s,)\]'"])""")


def _keep_spaces(
    parse: Original, action: Any, parser: Any, namespace: Any, values: list[str], *args: Any
) -> None:
    """Keep the spaces inside the values of --cfg-options."""
    escaped = [_INNER_SPACES.sub(lambda run: _PLACEHOLDER * len(run[0]), value) for value in values]
    parse(action, parser, namespace, escaped, *args)
    options = getattr(namespace, action.dest)
    options.update(tree_map_only(str, lambda text: text.replace(_PLACEHOLDER, ' '), options))


def repair() -> None:
    around(DictAction, '__call__', _keep_spaces)
