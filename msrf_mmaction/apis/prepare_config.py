"""The ready config: a shipped recipe, written out whole, on the prepared lists."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmengine.config import Config

from .shipped_configs import CONFIGS

SMALL_DATASET = 2000  # training videos; with more, the whole network is worth training
_HEADER = """\
# Written by `msrf prepare` from {recipe}, whole, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
"""


class Source(NamedTuple):
    """A list, and the folder to which its names are relative."""

    list_file: Path
    videos: Path
    length: int = 0


def _recipes(official: str | None, training_videos: int, has_skeletons: bool) -> list[str]:
    """The shipped configs to start from, each laid over the one before."""
    if has_skeletons:
        return ['two_stream_small.py']
    if official == 'kinetics':
        return ['msrf_k400.py']
    if 0 < training_videos <= SMALL_DATASET:
        return ['msrf_small.py']
    # The paper's fine-tuning freezes BatchNorm, which suits a start from Kinetics but not ImageNet.
    return ['msrf_ucf101.py', '_base_/from_imagenet.py']


def _as_text(config: Config) -> str:
    # mmengine substitutes {{...}} even inside strings, and only strings hold two braces in a row.
    return re.sub(r'(?<=\{)\{', r'\\x7b', config.pretty_text)


def ready_config(
    official: str | None,
    classes: Sequence[str],
    sources: Mapping[str, Source],
    splits: Sequence[int],
    skeletons: Path | None = None,
) -> str:
    """Return the config's text.

    Args:
        sources: For 'train', and for 'val' and 'test' where the dataset has them.
        splits: The numbers of the official splits, of which `sources` is the first.
        skeletons: With these, the model has two streams.
    """
    recipe, *layers = _recipes(official, sources['train'].length, skeletons is not None)
    config = Config.fromfile(CONFIGS / recipe)
    for layer in layers:
        config.merge_from_dict(Config.fromfile(CONFIGS / layer).to_dict())
    config.model.cls_head.num_classes = len(classes)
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
            **({'skeletons': str(skeletons)} if skeletons else {}),
        )
    # The recipe's own variables are spent, so editing them here would change nothing.
    spent = [key for key in config if key.endswith(('_pipeline', '_list', 'videos', 'skeletons'))]
    if config.test_dataloader is None:
        spent.remove('test_pipeline')  # `msrf predict` then has no other
    for key in (*spent, 'split', 'official_splits'):
        config.pop(key, None)
    if splits:
        config.split, config.official_splits = splits[0], tuple(splits)
    return _HEADER.format(recipe=recipe) + _as_text(config)
