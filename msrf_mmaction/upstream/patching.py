"""Changing other packages in memory. Each target is patched once, and each patch is recorded."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

Original = Callable[..., Any]  # the unpatched function, which a wrapper gets as its first argument

PATCHES: dict[str, str] = {}  # what the patch does, by target; `msrf doctor` lists them


def record(target: str, purpose: str) -> None:
    if target in PATCHES:
        raise RuntimeError(f'{target} is already patched. Extend that patch: {PATCHES[target]}')
    PATCHES[target] = purpose


def patch(owner: Any, name: str, value: Any, purpose: str) -> None:
    """Set an attribute of a class or module for the rest of the process."""
    record(f'{owner.__name__}.{name}', purpose)
    setattr(owner, name, value)


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Send calls of `owner.name` to `wrapper`, whose docstring's first line is its purpose."""
    stored = inspect.getattr_static(owner, name)
    is_classmethod = isinstance(stored, classmethod)
    original = stored.__func__ if is_classmethod else stored

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    purpose = (wrapper.__doc__ or '').partition('\n')[0]
    patch(owner, name, classmethod(wrapped) if is_classmethod else wrapped, purpose)


def add_module(name: str, purpose: str, **contents: Any) -> None:
    """Make `import name` give a module with these contents."""
    record(name, purpose)
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(contents)


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Give `owner.name` another value inside a `with` block."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
