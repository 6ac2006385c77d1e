"""Writing the training config: a shipped recipe, expanded in full, on the prepared lists."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.config import Config

from ...annotations.catalog import Catalog, Clip, labels_by_sample
from ...annotations.label_maps import words_in
from ...skeleton.layouts import get_layout
from ..recipes import IMBALANCE, SMALL_DATASET
from ..shipped_configs import CONFIGS
from ..train.choices import machine_workers

_SECONDS_PER_VIDEO = 5  # to compare recordings with SMALL_DATASET
_DIRECTION = re.compile(r'(left|right)(wards?|hand(ed)?)?|(anti|counter)?clockwise|c?cw')
_HEADER = """\
# Written by `msrf prepare` from {recipe}, in full, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
"""


class ListFile(NamedTuple):
    """A list file, and the folder that its video names are relative to."""

    list_file: Path
    videos: Path


def default_recipe(catalog: Catalog) -> str:
    sizes = {
        subset: sum(
            (times[1] - times[0]) / _SECONDS_PER_VIDEO if times else 1
            for _, times in labels_by_sample(clips)
        )
        for subset, clips in catalog.subsets.items()
    }
    # With no training list, choose the recipe by the size of the largest list.
    size = max([n for subset, n in sizes.items() if 'train' in subset and n] or sizes.values())
    return 'small' if catalog.official != 'kinetics' and size <= SMALL_DATASET else 'full'


def is_imbalanced(clips: Iterable[Clip]) -> bool:
    counts = Counter(clip.label for clip in clips).values()
    return bool(counts) and max(counts) >= IMBALANCE * min(counts)


@dataclass(frozen=True)
class ConfigOptions:
    """What decides the config, apart from the lists."""

    recipe: str = 'small'
    skeletons: Path | None = None
    flip: bool | None = None
    skeleton_layout: str | dict[str, Any] | None = None
    encoder: Mapping[str, Any] | None = None  # replaces the small recipe's frozen model
    is_portrait: bool = False
    is_imbalanced: bool = False
    is_multi_label: bool = False
    has_spans: bool = False

    def mirrors(self, classes: Sequence[str]) -> bool:
        """Whether to flip clips: in the full recipes, unless a class is named after a direction."""
        if self.recipe == 'small':
            return False
        words = (word for name in classes for word in words_in(name))
        return not any(map(_DIRECTION.fullmatch, words)) if self.flip is None else self.flip

    def adapt_pipeline(self, steps: Sequence[dict], classes: Sequence[str]) -> list[dict]:
        """Set the skeleton layout and the frames' orientation, and remove any unwanted flips."""
        layout = {'layout': self.skeleton_layout} if self.skeleton_layout else {}
        changes: dict[str, dict[str, Any]] = {'RenderSkeleton': layout, 'PackPoses': layout}
        if not self.mirrors(classes):
            steps = [step for step in steps if step['type'] != 'Flip']
            # Five of the ten crops are mirrored, and MMAction2 has no step for only the other five.
            changes['TenCrop'] = {'type': 'CenterCrop'}
        if self.has_spans:  # a stretch has one action throughout, so no shot matters more
            changes['ShotEntropySampleFrames'] = {'type': 'SegmentSampleFrames'}
        return [self._oriented({**step, **changes.get(step['type'], {})}) for step in steps]

    def _oriented(self, part: Mapping[str, Any]) -> dict[str, Any]:
        """Swap the width and height of the small recipe's frames for portrait videos."""
        keys = ('size', 'scale') if self.is_portrait and self.recipe == 'small' else ()
        return {key: value[::-1] if key in keys else value for key, value in part.items()}

    def adapt_model(self, model: Any) -> None:
        if self.is_multi_label:
            model.cls_head.multi_class = True
        if self.recipe != 'small':
            if self.is_multi_label:
                model.cls_head.loss_cls = dict(type='BCELossWithLogits')
            return
        encoder, chosen = self._oriented(model.backbone.encoder), self.encoder or {}
        is_same_type = chosen.get('type', encoder['type']) == encoder['type']
        model.backbone.encoder = {**(encoder if is_same_type else {}), **chosen}
        if self.skeleton_layout:
            model.cls_head.joints = get_layout(self.skeleton_layout).joints

    def base_configs(self, official: str | None) -> list[str]:
        """Return the shipped configs to start from. Each overrides the one before it."""
        if self.recipe == 'small' and self.has_spans:
            return [f'dinov2_recordings{"_two_stream" if self.skeletons else ""}.py']
        if self.recipe == 'small':
            return ['dinov2_two_stream.py' if self.skeletons else 'dinov2_small.py']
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
    recipe, *layers = options.base_configs(official)
    config = Config.fromfile(CONFIGS / recipe)
    for layer in layers:
        config.merge_from_dict(Config.fromfile(CONFIGS / layer).to_dict())
    config.model.cls_head.num_classes = len(classes)
    options.adapt_model(config.model)
    is_small = options.recipe == 'small'
    # Testing the small recipe on its training list gives the scores of its cross-validation.
    tested = sources.get('test') or sources.get('val') or (sources['train'] if is_small else None)
    for subset in ('train', 'val', 'test'):
        source = tested if subset == 'test' else sources.get(subset)
        if source is None:
            config.update({f'{subset}_{part}': None for part in ('dataloader', 'cfg', 'evaluator')})
            continue
        config[f'{subset}_dataloader'].num_workers = machine_workers()
        dataset = config[f'{subset}_dataloader'].dataset
        dataset.update(
            pipeline=options.adapt_pipeline(dataset.pipeline, classes),
            ann_file=str(source.list_file),
            data_prefix=dict(video=str(source.videos)),
            metainfo=dict(classes=tuple(classes)),
            **({'skeletons': str(options.skeletons)} if options.skeletons else {}),
        )
        if options.is_multi_label:
            dataset.update(multi_class=True, num_classes=len(classes))
            if subset != 'train' and not (is_small and options.has_spans):  # that scores events
                config[f'{subset}_evaluator'].update(metric_list=('mean_average_precision',))
    # The small recipe has one checkpoint, and weighs rare classes itself. Do not pick the best
    # checkpoint on an official list that is also the test list.
    if not is_small and (not official or 'test' in sources):
        by_class = options.is_imbalanced and not options.is_multi_label
        config.default_hooks.checkpoint.save_best = 'acc/mean1' if by_class else 'auto'
    if not is_small and options.is_imbalanced:
        config.train_dataloader.dataset.sample_by_class = True
    # Remove the recipe's helper variables: they are already expanded, so editing them does nothing.
    helpers = ('pipeline', '_list', 'videos', 'recordings', 'skeletons')
    unused = [key for key in config if key.endswith(helpers)]
    if config.test_dataloader is None:
        unused.remove('test_pipeline')  # `msrf predict` needs it when there is no test dataloader
    for key in (*unused, 'split', 'official_splits'):
        config.pop(key, None)
    if 'test_pipeline' in config:
        config.test_pipeline = options.adapt_pipeline(config.test_pipeline, classes)
    if splits:
        config.split, config.official_splits = splits[0], tuple(splits)
    return _HEADER.format(recipe=recipe) + _as_text(config)
