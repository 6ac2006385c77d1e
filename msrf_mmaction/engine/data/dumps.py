"""A test's dump names neither its videos nor its classes, and repeats a batch for each video."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from mmaction.datasets.transforms import PackActionInputs
from mmengine.evaluator import DumpResults
from torch import Tensor

from ...upstream.patching import around


def repair() -> None:
    @around(PackActionInputs, 'transform')
    def keep_name(pack: Callable[..., Any], self: Any, results: dict[str, Any]) -> Any:
        packed = pack(self, results)
        video = results.get('filename', results.get('frame_dir'))
        if isinstance(video, str | os.PathLike):
            # Not as `filename`: --show-dir would name its files by that, without their folders.
            packed['data_samples'].set_metainfo({'video_path': os.fspath(video)})
        return packed

    @around(DumpResults, 'process')
    def keep_own_scores(
        process: Callable[..., None], self: Any, batch: Any, predictions: Sequence[Any]
    ) -> None:
        def own(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: own(part) for key, part in value.items()}
            # Pickle stores all the memory that a tensor is a view of.
            return value.clone() if isinstance(value, Tensor) else value

        process(self, batch, [own(prediction) for prediction in predictions])

    @around(DumpResults, 'compute_metrics')
    def name_classes(write: Callable[..., Any], self: Any, results: list[Any]) -> Any:
        # One shared tuple, which pickle stores once.
        if classes := tuple(map(str, (self.dataset_meta or {}).get('classes') or ())):
            results = [{'classes': classes} | r if isinstance(r, dict) else r for r in results]
        return write(self, results)
