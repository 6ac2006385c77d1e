"""Refusing to score or resume a checkpoint on a list that numbers the classes differently."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

from ...annotations.label_maps import class_key
from ...core.errors import InputError
from ...datasets.video_list import VideoListDataset

_MAX_SHOWN = 10
_HOW_TO_IGNORE = 'If only the names differ, add --cfg-options {}_dataloader.dataset.metainfo=None.'


class ClassNameHook(Hook):
    """Compares a dataset's class names with a loaded checkpoint's, where both have some."""

    priority = 'HIGHEST'

    def __init__(self, dataset: VideoListDataset) -> None:
        self._dataset = dataset
        self._learnt: list[str] = []

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        stored = (checkpoint.get('meta') or {}).get('dataset_meta') or {}
        self._learnt = list(map(str, stored.get('classes') or ()))

    def before_train(self, runner: Runner) -> None:
        if runner.iter:
            self._check('To learn these classes, give it as load_from, without --resume.')
        self._learnt = []  # fine-tuning may learn other classes

    def before_val(self, runner: Runner) -> None:
        self._check(_HOW_TO_IGNORE.format('val'))

    def before_test(self, runner: Runner) -> None:
        self._check(_HOW_TO_IGNORE.format('test'))

    def _check(self, alternative: str) -> None:
        listed = map(str, self._dataset.metainfo.get('classes') or ())
        for label, (name, learnt) in enumerate(zip(listed, self._learnt, strict=False)):
            if class_key(name) != class_key(learnt):
                order = self._learnt[:_MAX_SHOWN] + ['...'] * (len(self._learnt) > _MAX_SHOWN)
                raise InputError(
                    f'Label {label} is {name!r} in {self._dataset.ann_file}, but the checkpoint '
                    f'learnt it as {learnt!r}. Run `msrf prepare` with a --label-map in the '
                    f"checkpoint's order: {', '.join(order)}. {alternative}"
                )
