"""The ready config: a shipped recipe, written out whole, on the prepared lists."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.config import Config

from ...core.errors import InputError
from ..shipped_configs import CONFIGS
from .mirroring import names_a_direction, without_mirroring

RECIPES = ('small', 'full')
SMALL_DATASET = 2000  # training videos; with more, the whole network is worth training
_HEADER = """\
# Written by `msrf prepare` from {recipe}, whole, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
"""


class ListFile(NamedTuple):
    """A list, and the folder to which its names are relative."""

    list_file: Path
    videos: Path
    length: int = 0


@dataclass(frozen=True)
class ConfigOptions:
    """What the user asks of the config. Without a recipe, the dataset's size chooses."""

    recipe: str | None = None
    skeletons: Path | None = None
    flip: bool | None = None
    skeleton_layout: str | dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.recipe not in (None, *RECIPES):
            raise InputError(f'The recipe is {" or ".join(RECIPES)}, not {self.recipe!r}.')

    def mirrors(self, classes: Sequence[str]) -> bool:
        return not names_a_direction(classes) if self.flip is None else self.flip

    def adapted(
        self, pipeline: Sequence[dict[str, Any]], classes: Sequence[str]
    ) -> list[dict[str, Any]]:
        """Return a recipe's pipeline with the skeletons' layout, and with flips only if wanted."""
        layout = {'layout': self.skeleton_layout} if self.skeleton_layout else {}
        steps = [
            {**step, **layout} if step['type'] == 'RenderSkeleton' else step for step in pipeline
        ]
        return steps if self.mirrors(classes) else without_mirroring(steps)

    def configs(self, official: str | None, training_videos: int) -> list[str]:
        """The shipped configs to start from, each laid over the one before."""
        is_small = official != 'kinetics' and training_videos <= SMALL_DATASET
        if self.recipe == 'small' or (is_small and not self.recipe):
            return ['two_stream_small.py' if self.skeletons else 'msrf_small.py']
        if self.skeletons:
            return ['msrf_two_stream_ucf101.py']
        if official == 'kinetics':
            return ['msrf_k400.py']
        # The paper's fine-tuning freezes BatchNorm, which suits a start from Kinetics only.
        return ['msrf_ucf101.py', '_base_/from_imagenet.py']


def _as_text(config: Config) -> str:
    # mmengine substitutes {{...}} even inside strings, and only strings hold two braces in a row.
    return re.sub(r'(?<=\{)\{', r'\\x7b', config.pretty_text)


def ready_config(
    official: str | None,
    classes: Sequence[str],
    sources: Mapping[str, ListFile],
    splits: Sequence[int],
    options: ConfigOptions,
) -> str:
    """Return the config's text.

    Args:
        sources: For 'train', and for 'val' and 'test' where the dataset has them.
        splits: The numbers of the official splits, of which `sources` is the first.
    """
    # A list that only tests then gets the network which one like it would have trained.
    length = sources['train'].length or max(source.length for source in sources.values())
    recipe, *layers = options.configs(official, length)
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
            **({'skeletons': str(options.skeletons)} if options.skeletons else {}),
        )
    # An official validation list that is also the test list must not choose a checkpoint.
    if not official or 'test' in sources:
        config.default_hooks.checkpoint.save_best = 'auto'
    # The recipe's own variables are spent, so editing them here would change nothing.
    spent = [key for key in config if key.endswith(('_pipeline', '_list', 'videos', 'skeletons'))]
    if config.test_dataloader is None:
        spent.remove('test_pipeline')  # `msrf predict` then has no other
    for key in (*spent, 'split', 'official_splits'):
        config.pop(key, None)
    loaders = (config[f'{subset}_dataloader'] for subset in ('train', 'val', 'test'))
    for loader in filter(None, loaders):
        loader.dataset.pipeline = options.adapted(loader.dataset.pipeline, classes)
    if 'test_pipeline' in config:
        config.test_pipeline = options.adapted(config.test_pipeline, classes)
    if splits:
        config.split, config.official_splits = splits[0], tuple(splits)
    return _HEADER.format(recipe=recipe) + _as_text(config)
