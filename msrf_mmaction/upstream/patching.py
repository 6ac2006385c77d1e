"""The two ways in which we change another package's behaviour."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Route calls of `owner.name` to the decorated function, which gets the original first."""

    def install(wrapper: Callable[..., Any]) -> None:
        stored = inspect.getattr_static(owner, name)
        is_classmethod = isinstance(stored, classmethod)
        original = stored.__func__ if is_classmethod else stored

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, classmethod(wrapped) if is_classmethod else wrapped)

    return install


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Give `owner.name` another value inside a `with` block."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
