"""Writing the training config: a shipped recipe, expanded in full, on the prepared lists."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.config import Config

from ...annotations.label_maps import words_in
from ...core.errors import InputError
from ..shipped_configs import CONFIGS

RECIPES = ('small', 'full')
SMALL_DATASET = 2000  # training videos; with more, the whole network is worth training
_DIRECTION = re.compile(r'(left|right)(wards?|hand(ed)?)?|(anti|counter)?clockwise|c?cw')
_HEADER = """\
# Written by `msrf prepare` from {recipe}, in full, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
"""


class ListFile(NamedTuple):
    """A list file, the folder that its video names are relative to, and its number of videos."""

    list_file: Path
    videos: Path
    length: int = 0


@dataclass(frozen=True)
class ConfigOptions:
    """The user's choices for the config. By default the dataset's size decides the recipe."""

    recipe: str | None = None
    skeletons: Path | None = None
    flip: bool | None = None
    skeleton_layout: str | dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.recipe not in (None, *RECIPES):
            raise InputError(f'The recipe is {" or ".join(RECIPES)}, not {self.recipe!r}.')

    def mirrors(self, classes: Sequence[str]) -> bool:
        """Whether to flip clips: by default, unless a class is named after a direction."""
        words = (word for name in classes for word in words_in(name))
        return not any(map(_DIRECTION.fullmatch, words)) if self.flip is None else self.flip

    def adapt_pipeline(self, steps: Sequence[dict], classes: Sequence[str]) -> list[dict]:
        """Return the pipeline with the skeleton layout set, and without any unwanted flips."""
        layout = {'layout': self.skeleton_layout} if self.skeleton_layout else {}
        changes: dict[str, dict[str, Any]] = {'RenderSkeleton': layout}
        if not self.mirrors(classes):
            steps = [step for step in steps if step['type'] != 'Flip']
            # Five of the ten crops are mirrored, and MMAction2 has no step for only the other five.
            changes['TenCrop'] = {'type': 'CenterCrop'}
        return [{**step, **changes.get(step['type'], {})} for step in steps]

    def base_configs(self, official: str | None, training_videos: int) -> list[str]:
        """Return the shipped configs to start from. Each overrides the one before it."""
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
    # Escape {{, which mmengine would substitute even inside a string, such as a class name.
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
        sources: The list for 'train', and those for 'val' and 'test' if the dataset has them.
        splits: The numbers of the official splits. `sources` belongs to the first.
    """
    # With no training list, choose the recipe by the size of the largest list.
    length = sources['train'].length or max(source.length for source in sources.values())
    recipe, *layers = options.base_configs(official, length)
    config = Config.fromfile(CONFIGS / recipe)
    for layer in layers:
        config.merge_from_dict(Config.fromfile(CONFIGS / layer).to_dict())
    config.model.cls_head.num_classes = len(classes)
    for subset in ('train', 'val', 'test'):
        source = sources.get(subset) or (sources.get('val') if subset == 'test' else None)
        if source is None:
            config.update({f'{subset}_{part}': None for part in ('dataloader', 'cfg', 'evaluator')})
            continue
        dataset = config[f'{subset}_dataloader'].dataset
        dataset.update(
            pipeline=options.adapt_pipeline(dataset.pipeline, classes),
            ann_file=str(source.list_file),
            data_prefix=dict(video=str(source.videos)),
            metainfo=dict(classes=tuple(classes)),
            **({'skeletons': str(options.skeletons)} if options.skeletons else {}),
        )
    # Do not pick the best checkpoint on an official list that is also the test list.
    if not official or 'test' in sources:
        config.default_hooks.checkpoint.save_best = 'auto'
    # Remove the recipe's helper variables: they are already expanded, so editing them does nothing.
    unused = [key for key in config if key.endswith(('_pipeline', '_list', 'videos', 'skeletons'))]
    if config.test_dataloader is None:
        unused.remove('test_pipeline')  # `msrf predict` needs it when there is no test dataloader
    for key in (*unused, 'split', 'official_splits'):
        config.pop(key, None)
    if 'test_pipeline' in config:
        config.test_pipeline = options.adapt_pipeline(config.test_pipeline, classes)
    if splits:
        config.split, config.official_splits = splits[0], tuple(splits)
    return _HEADER.format(recipe=recipe) + _as_text(config)
