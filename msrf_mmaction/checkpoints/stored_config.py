"""Reading the config text inside a checkpoint as data. Nothing in it is ever run."""

import ast
import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..core.errors import InputError

MAX_CHARACTERS = 4_000_000


class Code(NamedTuple):
    """A placeholder for an expression that is not a literal. It is an error only if used."""

    line: int


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=None | str() | int() | float()):
            return node.value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.Name(id='inf'):  # how mmengine prints it
            return math.inf
        case ast.List(elts=items):
            return [_value(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_value(item) for item in items)
        case ast.Dict(keys=keys) if all(isinstance(key, ast.Constant) for key in keys):
            return {_value(k): _value(v) for k, v in zip(keys, node.values, strict=True) if k}
        case ast.Call(func=ast.Name(id='dict'), args=[ast.Dict() as mapping], keywords=[]):
            return _value(mapping)
        case ast.Call(func=ast.Name(id='dict'), args=[]) if all(k.arg for k in node.keywords):
            return {keyword.arg: _value(keyword.value) for keyword in node.keywords}
    return Code(node.lineno)


def parse_config(text: Any) -> dict[str, Any]:
    """Return the variables in config text that `Config.pretty_text` wrote."""
    if not isinstance(text, str) or not text.strip():
        raise InputError('It holds no config.')
    if len(text) > MAX_CHARACTERS:
        raise InputError(f'Its config exceeds the limit of {MAX_CHARACTERS:,} characters.')
    variables = {}
    try:
        with warnings.catch_warnings(action='ignore'):
            statements = ast.parse(text).body
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    variables[name] = _value(value)
                case _:
                    raise InputError(f'Line {statement.lineno} of its config is code, not data.')
    except (SyntaxError, UnicodeError, RecursionError, MemoryError) as error:
        raise InputError(f'Its config cannot be parsed ({error}).') from None
    return variables


def stored_config(meta: Mapping[str, Any]) -> dict[str, Any]:
    """Return the config in a checkpoint's `meta`, or an empty one if it has none that parses."""
    try:
        return parse_config(meta.get('cfg'))
    except InputError:
        return {}


def flattened(value: Any, key: str) -> dict[str, Any]:
    """Flatten part of a config into its values, under the dotted keys of `--cfg-options`."""
    if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return {} if value is None or isinstance(value, Code) else {key: value}
    parts = (flattened(part, f'{key}.{name}') for name, part in value.items())
    return {name: leaf for part in parts for name, leaf in part.items()}
