"""Lets a config's `custom_imports` find a module beside the config or in the current folder."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

from mmengine.config import Config

from ..core.errors import InputError
from ..upstream.patching import Original, around


def _make_importable(module: str, config: str) -> None:
    package = module.partition('.')[0]
    if not package or package in sys.modules or find_spec(package):
        return
    for folder in (os.path.dirname(os.path.abspath(config)), os.getcwd()):
        if PathFinder.find_spec(package, [folder]):
            # Last, so that it hides no installed package. Spawned data workers need it too.
            sys.path.append(folder)
            return


def _read_and_find(read: Original, filename: str, *args: Any, **kwargs: Any) -> Any:
    """Find the modules in `custom_imports` beside a config or any of its bases."""
    contents = read(filename, *args, **kwargs)
    modules = (contents[0].get('custom_imports') or {}).get('imports') or ()
    for module in [modules] if isinstance(modules, str) else modules:
        _make_importable(str(module), filename)
    return contents


def _explain_failure(load: Original, filename: Any, *args: Any, **kwargs: Any) -> Any:
    """Name the cause when `custom_imports` fails."""
    try:
        return load(filename, *args, **kwargs)
    except ImportError as error:
        if not str(error).startswith('Failed to import custom modules'):
            raise
        failure = error.__cause__  # mmengine wraps the real error twice
        raise InputError(
            f'{filename}: custom_imports failed: {failure and failure.__context__}. Install the '
            'module, or put it beside the config or in the current folder.'
        ) from error


def install() -> None:
    around(Config, '_file2dict', _read_and_find)
    around(Config, 'fromfile', _explain_failure)
