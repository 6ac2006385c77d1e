"""Makes `--cfg-options split=2` switch all lists, which a plain config variable cannot do."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from ...core.errors import InputError
from ...upstream.patching import Original, around

STAGES = ('train', 'val', 'test')


def dataset_configs(cfg: Config, stages: Iterable[str] = STAGES) -> Iterator[tuple[str, Any]]:
    """Yield the config of each dataset that reads a list, with its key for `--cfg-options`."""

    def within(key: str, dataset: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(dataset.get('ann_file'), str):
            yield key, dataset
        if 'dataset' in dataset:
            yield from within(f'{key}.dataset', dataset['dataset'])
        for index, part in enumerate(dataset.get('datasets', ())):
            yield from within(f'{key}.datasets.{index}', part)

    for stage in stages:
        loader = cfg.get(f'{stage}_dataloader')
        if isinstance(loader, dict) and isinstance(loader.get('dataset'), dict):
            yield from within(f'{stage}_dataloader.dataset', loader['dataset'])


def apply_split(cfg: Config) -> None:
    """In a config with `official_splits`, change the lists' file names to those of `split`."""
    present = cfg.get('split_of_lists', 1)  # set in the config that a run has saved
    if 'official_splits' not in cfg or cfg.split == present:
        return
    if cfg.split not in cfg.official_splits:
        raise InputError(f'split must be one of {cfg.official_splits}, not {cfg.split!r}.')
    for key, dataset in dataset_configs(cfg):
        folder, name = os.path.split(dataset['ann_file'])
        name = name.replace(f'split_{present}', f'split_{cfg.split}')
        dataset['ann_file'] = os.path.join(folder, name)
        if f'split_{cfg.split}' not in name:
            raise InputError(
                f'split={cfg.split} cannot change {key}.ann_file, because {dataset["ann_file"]} '
                f'has no "split_{present}" in its name. Name the list itself, without split.'
            )
    cfg.split_of_lists = cfg.split


def _from_cfg(build: Original, cls: type[Runner], cfg: Any) -> Runner:
    """Apply the config's `split` option."""
    apply_split(cfg)
    return build(cls, cfg)


def install() -> None:
    around(Runner, 'from_cfg', _from_cfg)
