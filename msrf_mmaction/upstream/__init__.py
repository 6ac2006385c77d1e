"""Repairs of MMAction2 and its dependencies. They live in memory; no installed file changes."""

import functools
import importlib

# In order: the first ones make the others' imports possible.
REPAIRS = (
    'import_warnings',
    'opencv',
    'missing_drn',
    'optional_models',
    'numpy2',
    'custom_imports',
    'option_spaces',
    'safe_loading',
    'checkpoint_saving',
    'resuming',
    'resumed_batches',
    'cpu_distributed',
    'mixed_precision',
    'multi_label',
    'class_ids',
    'stored_normalisation',
    'video_output',
    'frozen_gradcam',
    'keypoints',
    'file_client',
    'spawned_workers',
)


@functools.cache
def repair_all() -> None:
    for name in REPAIRS:
        importlib.import_module(f'{__name__}.{name}').repair()
