"""A config's `custom_imports` does not find a module that lies beside the config."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

from mmengine.config import Config

from ..core.errors import InputError
from .patching import around


def _make_importable(module: str, config: str) -> None:
    package = module.partition('.')[0]
    if not package or package in sys.modules or find_spec(package):
        return
    for folder in (os.path.dirname(os.path.abspath(config)), os.getcwd()):
        if PathFinder.find_spec(package, [folder]):
            # Last, so that it hides no installed package. It stays for spawned data workers.
            sys.path.append(folder)
            return


def _read_and_find(read: Callable[..., Any], filename: str, *args: Any, **kwargs: Any) -> Any:
    """mmengine reads each of a config's bases this way too."""
    contents = read(filename, *args, **kwargs)
    modules = (contents[0].get('custom_imports') or {}).get('imports') or ()
    for module in [modules] if isinstance(modules, str) else modules:
        _make_importable(str(module), filename)
    return contents


def _explain_failure(load: Callable[..., Config], filename: Any, *args: Any, **kwargs: Any) -> Any:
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


def repair() -> None:
    around(Config, '_file2dict')(_read_and_find)
    around(Config, 'fromfile')(_explain_failure)
