"""The ready config: a shipped recipe, written out whole, on the prepared lists."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmengine.config import Config

from .shipped_configs import CONFIGS

# The fine-tuning recipes freeze BatchNorm, which suits a start from Kinetics but not from ImageNet.
_RECIPES = {'hmdb51': 'msrf_hmdb51.py', 'kinetics': 'msrf_k400.py'}
_SMALL_DATASET_RECIPE = 'msrf_ucf101.py'
_FROM_IMAGENET = CONFIGS / '_base_' / 'from_imagenet.py'
_HEADER = """\
# Written by `msrf prepare` from {recipe}, whole, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
"""


class Source(NamedTuple):
    """A list, and the folder to which its names are relative."""

    list_file: Path
    videos: Path


def _as_text(config: Config) -> str:
    # mmengine substitutes {{...}} even inside strings, and only strings hold two braces in a row.
    return re.sub(r'(?<=\{)\{', r'\\x7b', config.pretty_text)


def ready_config(
    official: str | None,
    classes: Sequence[str],
    sources: Mapping[str, Source],
    splits: Sequence[int],
) -> str:
    """Return the config's text.

    Args:
        sources: For 'train', and for 'val' and 'test' where the dataset has them.
        splits: The numbers of the official splits, of which `sources` is the first.
    """
    recipe = _RECIPES.get(official or '', _SMALL_DATASET_RECIPE)
    config = Config.fromfile(CONFIGS / recipe)
    config.model.cls_head.num_classes = len(classes)
    if official != 'kinetics':
        config.merge_from_dict(Config.fromfile(_FROM_IMAGENET).to_dict())
    for subset in ('train', 'val', 'test'):
        source = sources.get(subset) or (sources.get('val') if subset == 'test' else None)
        if source is None:
            config.merge_from_dict(
                {f'{subset}_{part}': None for part in ('dataloader', 'cfg', 'evaluator')}
            )
            continue
        config[f'{subset}_dataloader'].dataset.update(
            ann_file=str(source.list_file),
            data_prefix=dict(video=str(source.videos)),
            metainfo=dict(classes=tuple(classes)),
        )
    # The recipe's own variables are spent, so editing them here would change nothing.
    spent = [key for key in config if key.endswith(('_pipeline', '_list', 'videos'))]
    if config.test_dataloader is None:
        spent.remove('test_pipeline')  # `msrf predict` then has no other
    for key in (*spent, 'split', 'official_splits'):
        config.pop(key, None)
    if splits:
        config.split, config.official_splits = splits[0], tuple(splits)
    return _HEADER.format(recipe=recipe) + _as_text(config)
