"""Numba kernels that compile once per installation."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit(cache=True)`, but it also works where no cache folder is writable."""

    def compile_function(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # each process then compiles for itself
            compiled.enable_caching()
        return compiled

    return compile_function
