"""Checks a loop's `VideoListDataset` against the model, and counts its unreadable videos.

A dataset can see neither the model nor the other ranks, so the loop does this. The dataset replaces
an unreadable video with another one, its stand-in, which evaluation must then leave out.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mmengine import dist
from mmengine.evaluator import DumpResults
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import BaseLoop, Runner, TestLoop, ValLoop
from torch import Tensor

from ...datasets.bad_videos import DEFAULT_SHARE, STANDS_IN_FOR, BadVideos, some_reasons, warn
from ...datasets.video_list import VideoListDataset
from ...upstream.patching import Original, around
from ...video import VideoError
from .class_names import ClassNameHook

_BLANK = ...  # marks a stand-in's result; not None, which mmengine uses as padding
_STEPS_BETWEEN_SYNCS = 20  # sharing the counts makes the ranks wait for each other


def video_lists(dataset: Any) -> list[VideoListDataset]:
    """Return our datasets inside mmengine's wrappers, such as `ConcatDataset`."""
    if isinstance(dataset, VideoListDataset):
        return [dataset]
    inner = [dataset.dataset] if hasattr(dataset, 'dataset') else getattr(dataset, 'datasets', [])
    return [found for wrapped in inner for found in video_lists(wrapped)]


def _check_shared_skeletons(datasets: Sequence[VideoListDataset]) -> None:
    """A validation video must not get the skeletons of a training video with the same name."""
    sources = [(source, dataset) for dataset in datasets for source in dataset.skeleton_sources()]
    for source in {source.path: source for source, _ in sources}.values():
        sharing = [dataset for other, dataset in sources if other.path == source.path]
        if len(sharing) > 1:
            source.check_distinct(
                dataset.get_data_info(index)['filename']
                for dataset in sharing
                for index in range(len(dataset))
            )


def _supervise(loop: BaseLoop, *, needs_labels: bool, default_share: float) -> BadVideos | None:
    datasets = video_lists(loop.dataloader)
    if not datasets:
        return None
    model = loop.runner.model
    head = getattr(model.module if is_model_wrapper(model) else model, 'cls_head', None)
    for dataset in datasets:
        dataset.full_init()
        dataset.check_labels(getattr(head, 'num_classes', None), required=needs_labels)
        dataset.runner_counts_bad_videos = True
        if isinstance(loop, ValLoop | TestLoop):  # also where the config forgot test_mode
            dataset.sample_by_class = False
        loop.runner.register_hook(ClassNameHook(dataset))
    all_datasets = vars(loop.runner).setdefault('video_lists', [])
    all_datasets += datasets
    _check_shared_skeletons(all_datasets)
    return BadVideos(
        ' and '.join(dataset.ann_file for dataset in datasets),
        sum(map(len, datasets)),
        min(dataset.bad_share(default_share) for dataset in datasets),
    )


class BadVideoHook(Hook):
    """Counts the stand-ins in training batches."""

    priority = 'HIGHEST'

    def __init__(self, bad: BadVideos) -> None:
        self.bad = bad

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        for sample in data_batch['data_samples']:
            self.bad.add(sample.get(STANDS_IN_FOR, {}))
        if runner.world_size == 1 or batch_idx % _STEPS_BETWEEN_SYNCS == 0:
            self.bad.pool()

    def after_train_epoch(self, runner: Runner) -> None:
        self.bad.pool()
        if self.bad.reasons:
            count = len(self.bad.reasons)
            warn(f'{count} of {self.bad.total} training videos were unreadable so far.')


def _leave_out_stand_ins(evaluator: Any, bad: BadVideos) -> None:
    """Mark the stand-ins' results, and drop them once mmengine has merged all ranks' results."""
    left_out: set[str] = set()

    def blank(process: Original, data_samples: Sequence, data_batch: Any = None) -> None:
        if isinstance(data_samples, Tensor):
            # A FeatureHead's rows carry no names, so a missing row would shift all later ones.
            for sample in data_batch['data_samples']:
                if reasons := sample.get(STANDS_IN_FOR):
                    raise VideoError(f'Features cannot be extracted.{some_reasons(reasons)}')
            return process(data_samples, data_batch)
        before = [len(metric.results) for metric in evaluator.metrics]
        process(data_samples, data_batch)
        for position, sample in enumerate(data_samples):
            if reasons := sample.get(STANDS_IN_FOR):
                bad.add(reasons)
                file = next(iter(reasons))
                left_out.add(file)
                for metric, start in zip(evaluator.metrics, before, strict=True):
                    if len(metric.results) - start != len(data_samples):
                        raise VideoError(f'{type(metric).__name__} cannot skip {reasons[file]}')
                    metric.results[start + position] = _BLANK

    def without_blanks(compute: Original, results: list) -> dict:
        return compute([result for result in results if result is not _BLANK])

    def count(evaluate: Original, size: int) -> dict:
        bad.pool()
        skipped = len(set().union(*dist.all_gather_object(left_out)))
        left_out.clear()
        metrics = evaluate(size)
        if skipped:
            warn(f'These scores leave out {skipped} unreadable of the {bad.total} videos.')
            metrics['skipped_videos'] = skipped
        return metrics

    evaluator.process = partial(blank, evaluator.process)
    evaluator.evaluate = partial(count, evaluator.evaluate)
    for metric in evaluator.metrics:
        metric.compute_metrics = partial(without_blanks, metric.compute_metrics)


def supervise_training(loop: BaseLoop) -> None:
    if isinstance(loop, ValLoop | TestLoop):
        return
    if bad := _supervise(loop, needs_labels=True, default_share=DEFAULT_SHARE):
        loop.runner.register_hook(BadVideoHook(bad))


def _supervise_evaluation(init: Original, loop: Any, *args: Any, **kwargs: Any) -> None:
    """Check a VideoListDataset, and leave its unreadable videos out of the scores."""
    init(loop, *args, **kwargs)
    metrics = getattr(loop.evaluator, 'metrics', ())
    if bad := _supervise(
        loop,
        needs_labels=not all(isinstance(metric, DumpResults) for metric in metrics),
        default_share=0 if isinstance(loop, TestLoop) else DEFAULT_SHARE,
    ):
        _leave_out_stand_ins(loop.evaluator, bad)


def install() -> None:
    around(ValLoop, '__init__', _supervise_evaluation)
    around(TestLoop, '__init__', _supervise_evaluation)
