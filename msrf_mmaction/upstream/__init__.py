"""Repairs without which MMAction2 or its dependencies crash or give wrong results.

They are applied in memory. No installed file changes.
"""

import functools
import importlib

# `imports` comes first, because the other modules cannot import MMAction2 without it.
_REPAIRS = (
    'imports',
    'numpy2',
    'option_spaces',
    'safe_loading',
    'checkpoint_saving',
    'resuming',
    'cpu_training',
    'multi_label',
    'data_loading',
    'stored_normalisation',
    'visualisation',
    'keypoints',
)


@functools.cache
def repair_all() -> None:
    for name in _REPAIRS:
        importlib.import_module(f'{__name__}.{name}').repair()
