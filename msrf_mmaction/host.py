"""Loading torch and MMAction2, which takes seconds, with our repairs and components."""

import functools
import gc
import sys
from pathlib import Path


def runs_as_command() -> bool:
    """Whether Python was started as `msrf` or `python -m msrf_mmaction`.

    A spawned worker was not: it inherits `sys.argv`, but has its own `sys.orig_argv`.
    """
    program = sys.orig_argv[-len(sys.argv) :][:1]
    return any(Path(word).name in ('msrf', 'msrf.exe', 'msrf_mmaction') for word in program)


@functools.cache
def load_host() -> None:
    """Repair MMAction2 in memory, and register every component with it."""
    # These imports create a million long-lived objects. Pausing the garbage collector saves it
    # from scanning them many times.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        from . import upstream

        upstream.repair_all()
        from . import datasets, engine, models, transforms  # noqa: F401  (they need the repairs)

        engine.install()
    except Exception as error:
        error.add_note('msrf_mmaction does not load. `msrf doctor` checks what it needs.')
        raise
    finally:
        if runs_as_command():
            gc.freeze()  # they live until the command exits
        if was_collecting:
            gc.enable()
