"""Numba kernels that compile once per installation."""

import logging
import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event


class _Announcer(event.Listener):
    """Explains the pause, when the first of our kernels is missing from Numba's cache."""

    has_spoken = False

    def on_start(self, compilation: Any) -> None:
        is_ours = str(compilation.data['dispatcher'].py_func.__module__).startswith(
            'msrf_mmaction.'
        )
        is_worker = multiprocessing.parent_process() is not None  # each would say the same
        if is_ours and not (self.has_spoken or is_worker):
            self.has_spoken = True
            message = (
                'Compiling with Numba, which takes a few seconds. Later runs reuse the result.'
            )
            logging.getLogger(__name__).warning(message)

    def on_end(self, compilation: Any) -> None:
        pass


event.register('numba:compile', _Announcer())


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit(cache=True)`, but it also works where no cache folder is writable."""

    def compile_function(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # each process then compiles for itself
            compiled.enable_caching()
        return compiled

    return compile_function
