"""The loops that train, validate and test a `SnippetRecognizer` through the cache."""

import copy
from contextlib import closing
from itertools import chain
from typing import Any, cast

import torch
from mmaction.registry import LOOPS
from mmengine import dist
from mmengine.dataset import pseudo_collate
from mmengine.evaluator import Evaluator
from mmengine.runner import EpochBasedTrainLoop, Runner, TestLoop, ValLoop
from torch.utils.data import DataLoader

from ...core.errors import InputError
from ...core.files import hash_of
from ...datasets import VideoListDataset
from ...models.snippets import SnippetRecognizer
from ..runs.fingerprints import fingerprints_of
from ..wrapped_model import model_of
from .cache import CachedDataset, batch_statistics, rows_of
from .event_metric import EventMetric
from .out_of_fold import OutOfFoldHook
from .row_file import RowFile
from .validation import fit_and_validate


def _out_of_fold_key(dataset: Any, row: dict[str, Any]) -> tuple[int, int]:
    part = hash_of(row['start'], row['end']) if 'start' in row else row.get('window', 0)
    return fingerprints_of(dataset).videos[row['filename']], part


def _through_cache(loader: DataLoader, runner: Runner, subset: str) -> DataLoader:
    """Call this once the backbone has its weights, which are a part of the cache's key."""
    dataset: Any = getattr(loader.dataset, 'dataset', loader.dataset)
    model = model_of(runner)
    if not isinstance(model, SnippetRecognizer) or not (
        isinstance(loader.dataset, VideoListDataset | CachedDataset)
    ):
        raise InputError('This loop needs a SnippetRecognizer and a plain VideoListDataset.')
    dataset.sample_by_class = False  # the fit weighs rare classes itself
    pipeline = runner.cfg[f'{subset}_dataloader'].dataset.pipeline
    settings = pipeline, runner.cfg.model.get('data_preprocessor'), runner.cfg.model.backbone
    cached: Any = CachedDataset(dataset, model, settings)
    return DataLoader(
        cached,
        batch_sampler=loader.batch_sampler,
        num_workers=loader.num_workers,
        multiprocessing_context=loader.multiprocessing_context,
        worker_init_fn=loader.worker_init_fn,
        collate_fn=pseudo_collate,
    )


@LOOPS.register_module()
class FitHeadLoop(EpochBasedTrainLoop):
    """One epoch that gathers every video's statistics, and then fits and cross-validates the head.

    The metrics of the cross-validation are logged, and kept in `metrics`.
    """

    dataloader: DataLoader

    def __init__(self, runner: Runner, dataloader: Any, max_epochs: int = 1, **kwargs: Any) -> None:
        if max_epochs != 1:
            raise InputError(
                'This recipe is solved in one pass and has no epochs. To train the whole network, '
                'give `msrf prepare` the option --recipe full.'
            )
        super().__init__(runner, dataloader, max_epochs, **kwargs)
        self.metrics: dict[str, Any] = {}
        self._out_of_fold = OutOfFoldHook.of(runner)

    def run_epoch(self) -> None:
        runner, head = self.runner, model_of(self.runner).cls_head
        self.dataloader = _through_cache(self.dataloader, runner, 'train')
        runner.call_hook('before_train_epoch')
        with closing(RowFile(runner.work_dir, head.fc_cls.in_features)) as rows:
            places = self._gather_statistics(rows)
            fitted: list[Any] = [self._fit(rows, places) if dist.is_main_process() else None]
        dist.broadcast_object_list(fitted)
        weights, self._out_of_fold.scores = fitted[0]
        head.load_state_dict(weights)
        runner.call_hook('after_train_epoch')
        self._epoch += 1

    def _gather_statistics(self, rows: RowFile) -> dict[int, range]:
        """Fill rank 0's file, and return the rows that hold each of the dataset's samples."""
        places: dict[int, range] = {}
        for step, batch in enumerate(self.dataloader):
            self.runner.call_hook('before_train_iter', batch_idx=step, data_batch=batch)
            statistics = batch_statistics(model_of(self.runner), batch)
            found = [
                (sample.index, views if 'windows' in sample else views.mean(0, keepdim=True))
                for sample, views in zip(batch['data_samples'], statistics, strict=True)
                if 'index' in sample
            ]
            for index, values in chain(*dist.gather_object(found) or ()):
                places[index] = rows.append(values)  # a sampler may repeat it to even out the ranks
            self.runner.call_hook('after_train_iter', batch_idx=step, data_batch=batch, outputs={})
            self._iter += 1
        return places

    def _fit(self, rows: RowFile, places: dict[int, range]) -> tuple[Any, Any]:
        """Return the head's weights, and the out-of-fold scores for `OutOfFoldHook`."""
        dataset: Any = self.dataloader.dataset
        head = copy.deepcopy(model_of(self.runner).cls_head).cpu()
        indices = sorted(places)  # so that neither the sampler nor the ranks change the result
        order = torch.tensor([row for index in indices for row in places[index]])
        infos = [row for index in indices for row in rows_of(dataset.get_data_info(index))]
        self.runner.logger.info(f'Fitting the head to {len(infos)} samples')
        self.metrics, scores = fit_and_validate(
            self.runner, head, lambda numbers: rows.read(order[numbers]), infos
        )
        keys = (_out_of_fold_key(dataset, info) for info in infos)
        return head.state_dict(), {key: row.clone() for key, row in zip(keys, scores, strict=True)}


class _CachedEvaluation:
    """Scores a video that the head was fitted on by the fold that had not seen it."""

    runner: Runner
    dataloader: DataLoader
    evaluator: Evaluator
    subset: str

    def __init__(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        super().__init__(runner, *args, **kwargs)  # type: ignore[call-arg]
        self.out_of_fold = OutOfFoldHook.of(runner)

    def run(self) -> Any:
        self.dataloader = _through_cache(self.dataloader, self.runner, self.subset)
        for metric in self.evaluator.metrics:
            if isinstance(metric, EventMetric):
                metric.settings = model_of(self.runner).cls_head.event_settings
                metric.stretches = cast(Any, self.dataloader.dataset).dataset.stretches
        return super().run()  # type: ignore[misc]

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Any) -> None:
        model, samples = model_of(self.runner), data_batch['data_samples']
        self.runner.call_hook(f'before_{self.subset}_iter', batch_idx=idx, data_batch=data_batch)
        head, dataset = model.cls_head, cast(Any, self.dataloader.dataset)
        for sample, statistics in zip(samples, batch_statistics(model, data_batch), strict=True):
            statistics = statistics.to(head.mean.device)
            if is_recording := 'windows' in sample:
                scores = head.event_scores(statistics)
            else:
                scores = head.average_clip(head.classify(statistics), len(statistics))
            # A sample without an index stands in for an unreadable video, and is not counted.
            rows = rows_of(dataset.get_data_info(sample.index)) if 'index' in sample else []
            for score, row in zip(scores, rows, strict=False):
                score[:] = self.out_of_fold.scores.get(_out_of_fold_key(dataset, row), score)
            sample.pred_score = scores if is_recording else scores[0]
            sample.set_pred_label(scores[0].argmax(0, keepdim=True))
            for private in ('index', 'cache_entry'):
                sample.pop(private, None)
        self.evaluator.process(data_samples=samples, data_batch=data_batch)
        self.runner.call_hook(
            f'after_{self.subset}_iter', batch_idx=idx, data_batch=data_batch, outputs=samples
        )


@LOOPS.register_module()
class CachedValLoop(_CachedEvaluation, ValLoop):
    subset = 'val'


@LOOPS.register_module()
class CachedTestLoop(_CachedEvaluation, TestLoop):
    subset = 'test'
