"""Checks that a config's data exists, before any training process starts."""

import os
from collections.abc import Iterable

from mmengine.config import Config

from ...core.errors import InputError
from .splits_option import dataset_configs


def require_data(cfg: Config, stages: Iterable[str]) -> None:
    """Raise one error that lists the stages' missing lists and folders."""
    missing: dict[str, list[str]] = {}
    for key, dataset in dataset_configs(cfg, stages):
        paths = {name: dataset.get(name) for name in ('ann_file', 'skeletons')}
        # Other file backends have their own paths.
        if all(step.get('io_backend', 'disk') == 'disk' for step in dataset.get('pipeline', ())):
            prefixes = dataset.get('data_prefix') or {}
            paths |= {f'data_prefix.{kind}': folder for kind, folder in prefixes.items()}
        for name, path in paths.items():
            if (
                path
                and '://' not in (full := os.path.join(dataset.get('data_root') or '', path))
                and not os.path.exists(full)
            ):
                missing.setdefault(full, []).append(f'{key}.{name}')
    if missing:
        listed = ''.join(f'\n  {path}  ({", ".join(keys)})' for path, keys in missing.items())
        raise InputError(
            f'The data is not there. From {os.getcwd()}, these do not exist:{listed}\n'
            '`msrf prepare` writes lists and `msrf poses` writes skeletons. To use your own '
            'paths, add --cfg-options KEY=PATH with the keys in brackets. `msrf demo` needs none.'
        )
