"""The loops that train, validate and test a `SnippetRecognizer` through the cache."""

import copy
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch
from mmaction.registry import LOOPS
from mmengine import dist
from mmengine.dataset import pseudo_collate
from mmengine.evaluator import Evaluator
from mmengine.runner import EpochBasedTrainLoop, Runner, TestLoop, ValLoop
from torch.utils.data import DataLoader

from ...core.errors import InputError
from ...datasets import VideoListDataset
from ...models.snippets import SnippetRecognizer
from ..runs.fingerprints import fingerprints_of
from .cache import CachedDataset, batch_statistics
from .cross_validation import Fit, fit_head
from .out_of_fold import OutOfFoldHook, write_dump
from .row_file import RowFile


def _model(runner: Runner) -> Any:
    return getattr(runner.model, 'module', runner.model)


def _through_cache(loader: DataLoader, runner: Runner, subset: str) -> DataLoader:
    """Call this once the backbone has its weights, which are a part of the cache's key."""
    dataset: Any = getattr(loader.dataset, 'dataset', loader.dataset)
    model = _model(runner)
    if not isinstance(model, SnippetRecognizer) or not (
        isinstance(loader.dataset, VideoListDataset | CachedDataset)
    ):
        raise InputError('This loop needs a SnippetRecognizer and a plain VideoListDataset.')
    dataset.sample_by_class = False  # the fit weighs rare classes itself
    settings = runner.cfg.model.backbone, runner.cfg[f'{subset}_dataloader'].dataset.pipeline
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
        runner, head = self.runner, _model(self.runner).cls_head
        self.dataloader = _through_cache(self.dataloader, runner, 'train')
        runner.call_hook('before_train_epoch')
        with closing(RowFile(runner.work_dir, head.fc_cls.in_features)) as rows:
            indices = self._gather_statistics(rows)
            fitted: list[Any] = [self._fit(rows, indices) if dist.is_main_process() else None]
        dist.broadcast_object_list(fitted)
        weights, self._out_of_fold.scores = fitted[0]
        head.load_state_dict(weights)
        runner.call_hook('after_train_epoch')
        self._epoch += 1

    def _gather_statistics(self, rows: RowFile) -> list[int]:
        """Fill rank 0's file, and return the dataset's index for each of its rows."""
        indices: dict[int, None] = {}  # an ordered set: samplers repeat videos to even out ranks
        for step, batch in enumerate(self.dataloader):
            self.runner.call_hook('before_train_iter', batch_idx=step, data_batch=batch)
            statistics = batch_statistics(_model(self.runner), batch)
            found = [
                (sample.index, views.mean(0, keepdim=True))
                for sample, views in zip(batch['data_samples'], statistics, strict=True)
                if 'index' in sample
            ]
            for index, row in (pair for rank in dist.gather_object(found) or () for pair in rank):
                if index not in indices:
                    indices[index] = None
                    rows.append(row)
            self.runner.call_hook('after_train_iter', batch_idx=step, data_batch=batch, outputs={})
            self._iter += 1
        return [*indices]

    def _fit(self, rows: RowFile, indices: list[int]) -> tuple[Any, Any]:
        """Return the head's weights, and the out-of-fold scores by fingerprint."""
        dataset: Any = self.dataloader.dataset
        head = copy.deepcopy(_model(self.runner).cls_head).cpu()
        order = torch.tensor(indices).argsort()  # so that the sampler and the ranks change nothing
        infos = [dataset.get_data_info(index) for index in sorted(indices)]
        fingerprints = fingerprints_of(dataset.dataset).videos
        targets = torch.zeros(len(infos), head.num_classes, dtype=torch.bool)
        for row, info in zip(targets, infos, strict=True):
            row[info['label']] = True
        # Without groups, at least copies of a video stay together.
        names = [str(info.get('group') or fingerprints[info['filename']]) for info in infos]
        groups = np.unique(names, return_inverse=True)[1]
        self.runner.logger.info(f'Fitting the head to {len(infos)} videos')
        fit = fit_head(head, lambda numbers: rows.read(order[numbers]), targets, groups)
        self._report(fit, infos)
        videos = (fingerprints[info['filename']] for info in infos)
        return head.state_dict(), {
            v: row.clone() for v, row in zip(videos, fit.scores, strict=True)
        }

    def _report(self, fit: Fit, infos: Sequence[dict[str, Any]]) -> None:
        logger = self.runner.logger
        write_dump(self.runner, infos, fit.scores)
        logger.info(f'Chosen by cross-validation: {fit.setting}')
        if len(fit.lone_classes):
            names = self.runner.train_dataloader.dataset.metainfo.get('classes')
            lone = ', '.join(str(names[k] if names else k) for k in fit.lone_classes[:10])
            logger.warning(
                f'The videos of {lone} all come from one group each, so their estimated accuracy '
                'is too high for videos from another source.'
            )
        (metric,) = Evaluator(
            self.runner.cfg.get('test_evaluator') or {'type': 'AccMetric'}
        ).metrics[:1]
        samples = (
            {'pred_score': row, 'gt_label': torch.tensor(info['label']).reshape(-1)}
            for info, row in zip(infos, fit.scores, strict=True)
        )
        metric.process(None, list(samples))
        self.metrics = metric.compute_metrics(metric.results)
        scores = '  '.join(f'{name}: {value:.4f}' for name, value in self.metrics.items())
        logger.info(f'Cross-validation in {fit.folds.max() + 1} folds:  {scores}')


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
        return super().run()  # type: ignore[misc]

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Any) -> None:
        model, samples = _model(self.runner), data_batch['data_samples']
        self.runner.call_hook(f'before_{self.subset}_iter', batch_idx=idx, data_batch=data_batch)
        statistics = torch.cat(batch_statistics(model, data_batch)).to(model.cls_head.mean.device)
        model.cls_head.predict_by_feat(model.cls_head.classify(statistics), samples)
        fingerprints = fingerprints_of(self.dataloader.dataset).videos
        for sample in samples:
            scores = self.out_of_fold.scores.get(fingerprints[sample.video_path])
            if scores is not None:
                sample.set_pred_score(scores).set_pred_label(scores.argmax(0, keepdim=True))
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
