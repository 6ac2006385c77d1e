"""Repairs of MMAction2 and its dependencies. They live in memory; no installed file changes."""

import functools
import importlib

# In order: the first ones make the others' imports possible.
REPAIRS = (
    'import_warnings',
    'opencv',
    'missing_drn',
    'numpy2',
    'option_spaces',
    'safe_loading',
    'checkpoint_saving',
    'earlier_runs',
    'resuming',
    'resumed_batches',
    'cpu_distributed',
    'host_accuracy',
    'mixed_precision',
    'multi_label',
    'logged_scalars',
    'video_output',
    'keypoints',
    'dumps',
    'file_client',
    'spawned_workers',
)


@functools.cache
def repair_all() -> None:
    for name in REPAIRS:
        importlib.import_module(f'{__name__}.{name}').repair()
