"""The ready config: a shipped recipe, written out whole, on the prepared lists."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmengine.config import Config

_SHIPPED = Path(__file__).parents[1] / 'configs'
_RECIPES = {
    'ucf101': 'msrf_ucf101_finetune.py',
    'hmdb51': 'msrf_hmdb51_finetune.py',
    'kinetics': 'msrf_k400.py',
    None: 'msrf_ucf101_finetune.py',
}
_IMAGENET = 'timm/resnet50.a1_in1k'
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
    recipe = _RECIPES[official]
    config = Config.fromfile(_SHIPPED / recipe)
    config.model.cls_head.num_classes = len(classes)
    if official != 'kinetics':
        config.model.backbone.pretrained = _IMAGENET
        config.load_from = None
    for subset in ('train', 'val', 'test'):
        source = sources.get(subset) or (sources.get('val') if subset == 'test' else None)
        if source is None:
            config.merge_from_dict(
                {f'{subset}_{part}': None for part in ('dataloader', 'cfg', 'evaluator')}
            )
            continue
        config[f'{subset}_dataloader'].dataset.update(
            type='VideoListDataset',
            ann_file=str(source.list_file),
            data_prefix=dict(video=str(source.videos)),
            metainfo=dict(classes=tuple(classes)),
        )
    # The datasets hold their own copies of the pipelines, so editing these would change nothing.
    unused = [key for key in config if key.endswith('_pipeline')]
    for key in (*unused, 'split', 'official_splits'):
        config.pop(key, None)
    if splits:
        config.split, config.official_splits = splits[0], tuple(splits)
    return _HEADER.format(recipe=recipe) + _as_text(config)
