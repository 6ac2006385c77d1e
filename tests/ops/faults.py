"""Trials whose kernels are broken. The check's subprocess imports this module."""

import ctypes
import os
import sys
import time
from importlib import import_module
from pathlib import Path


def _cpu_trial(precision):
    return import_module('msrf_mmaction.ops.checks.cpu_trial').run(precision)


def _cpu_trial_with_spread(kernel, precision):
    """Replace the kernel that computes the input's gradient. The outputs stay right."""
    import_module('msrf_mmaction.ops.cpu.gather')._spread = kernel
    return _cpu_trial(precision)


def wrong(precision):
    return _cpu_trial_with_spread(lambda *arguments: None, precision)


def crashes(precision):
    return _cpu_trial_with_spread(lambda *arguments: ctypes.string_at(0), precision)


def does_not_import(precision):
    sys.modules['numba.core'] = None
    return _cpu_trial(precision)


def hangs(precision):
    Path(os.environ['XDG_CACHE_HOME'], 'pid').write_text(str(os.getpid()))
    ctypes.PyDLL(None).sleep(600)  # holds the GIL, as compiled code can


def counted(precision):
    with Path(os.environ['XDG_CACHE_HOME'], 'trials').open('a') as file:
        print(precision, file=file)
    time.sleep(0.3)
    return import_module('msrf_mmaction.ops.checks.process').Verdict(True, measurements='counted')


def out_of_memory(precision):
    raise RuntimeError('CUDA out of memory.')
