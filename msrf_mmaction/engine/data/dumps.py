"""Makes the file that `--dump` writes name its videos and classes, and store each score once."""

import os
from collections.abc import Sequence
from typing import Any

from mmaction.datasets.transforms import PackActionInputs
from mmengine.evaluator import DumpResults
from mmengine.fileio import dump
from mmengine.logging import print_log
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ...core.atomic import atomic_path
from ...upstream.patching import Original, around


def _add_video_path(pack: Original, self: Any, results: dict[str, Any]) -> Any:
    """Add `video_path` to each data sample."""
    packed = pack(self, results)
    video = results.get('filename', results.get('frame_dir'))
    if isinstance(video, str | os.PathLike):
        # Not as `filename`: --show-dir would name its files by that, without their folders.
        packed['data_samples'].set_metainfo({'video_path': os.fspath(video)})
    return packed


def _clone_scores(process: Original, self: Any, batch: Any, predictions: Sequence[Any]) -> None:
    """Clone each video's scores, because pickling a view would store its whole batch."""
    process(self, batch, tree_map_only(Tensor, Tensor.clone, list(predictions)))


def _add_classes(write: Original, self: Any, results: list[Any]) -> Any:
    """Write the dump atomically, with the class names as one tuple that pickle stores once."""
    if classes := tuple(map(str, (self.dataset_meta or {}).get('classes') or ())):
        results = [{'classes': classes} | r if isinstance(r, dict) else r for r in results]
    if '://' in (path := self.out_file_path):
        return write(self, results)
    with atomic_path(path) as partial:
        dump(results, partial)
    print_log(f'The results are in {path}.', logger='current')
    return {}


def install() -> None:
    around(PackActionInputs, 'transform', _add_video_path)
    around(DumpResults, 'process', _clone_scores)
    around(DumpResults, 'compute_metrics', _add_classes)
