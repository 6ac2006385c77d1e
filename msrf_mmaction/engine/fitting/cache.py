"""Keeping each video's statistics on disk, so that it passes through the frozen network once."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmaction.structures import ActionDataSample
from torch import Tensor

from ...core.atomic import atomic_path
from ...core.cache import cache_folder
from ...core.errors import InputError
from ...core.files import fingerprint, hash_of
from ...datasets import VideoListDataset
from ...datasets.bad_videos import STANDS_IN_FOR
from ...transforms.video_loading import with_suffix

_VERSION = 1  # goes up whenever a statistic, or a step that it depends on, changes
_NOT_IN_THE_KEY = ('filename', 'label', 'group', 'sample_idx', 'skeletons', 'windows')


def _video_identity(path: str) -> tuple[int, ...]:
    """Survives moving the video to another class's folder, but not rewriting it."""
    files = sorted(Path(path).iterdir()) if os.path.isdir(path) else [Path(with_suffix(path))]
    return fingerprint(path), *(file.stat().st_mtime_ns for file in files)


def rows_of(info: dict[str, Any]) -> list[dict[str, Any]]:
    """Describe what the head classifies in a sample: the clip, or each window of a recording."""
    keys = 'filename', 'label', 'group', 'start', 'end'
    shared = {key: info[key] for key in keys if key in info}
    return [shared | window for window in info.get('windows', [{}])]


class CachedDataset:
    """A dataset whose samples hold their `statistics`, in place of frames, where those are cached.

    Args:
        settings: The configs of everything that decides a video's statistics.
    """

    def __init__(self, dataset: VideoListDataset, model: Any, settings: object) -> None:
        self.dataset = dataset
        self.metainfo, self.get_data_info = dataset.metainfo, dataset.get_data_info
        weights = (
            part.float().cpu().numpy().tobytes() for part in model.backbone.state_dict().values()
        )
        key = hash_of(_VERSION, settings, model.cls_head.sizes, *map(hash_of, weights))
        self._folder = cache_folder('statistics') / f'{key % 2**64:016x}'
        self._video_keys: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.dataset)

    def _key_of(self, video: str) -> int:
        """Hash a video and its poses only once, because a long recording has many samples."""
        if video not in self._video_keys:
            poses = (source.entry(video) for source in self.dataset.skeleton_sources())
            arrays = (np.asarray(part) for p in poses for part in (p.keypoints, p.scores, p.shape))
            contents = (array.tobytes() for array in arrays)
            self._video_keys[video] = hash_of(_video_identity(video), *contents)
        return self._video_keys[video]

    def _entry_of(self, info: dict[str, Any]) -> Path:
        details = {name: value for name, value in info.items() if name not in _NOT_IN_THE_KEY}
        key = hash_of(self._key_of(info['filename']), details)
        return self._folder / f'{key % 2**64:016x}.npy'

    def __getitem__(self, index: int) -> dict[str, Any]:
        info, entry = self.dataset.get_data_info(index), None
        try:
            entry = self._entry_of(info)
            statistics = np.load(entry)
        except (OSError, ValueError, EOFError, InputError):  # the dataset reports a bad video
            item = self.dataset[index]
        else:
            sample = ActionDataSample(metainfo={'video_path': info['filename']})
            sample.set_gt_label(info['label']).set_field(statistics, 'statistics')
            item = {'inputs': None, 'data_samples': sample}
        if STANDS_IN_FOR not in item['data_samples']:
            item['data_samples'].set_metainfo({'index': index, 'cache_entry': entry})
        if 'windows' in info:
            item['data_samples'].set_metainfo({'windows': rows_of(info)})
        return item


@torch.no_grad()
def batch_statistics(model: Any, batch: dict[str, Any]) -> list[Tensor]:
    """Return each sample's (views, size) statistics, and cache those that had to be computed."""
    samples = batch['data_samples']
    if new := [n for n, sample in enumerate(samples) if 'statistics' not in sample]:
        data = model.data_preprocessor({key: [batch[key][n] for n in new] for key in batch})
        for n, rows in zip(new, model.statistics(**data).cpu().numpy(), strict=True):
            if not np.isfinite(rows).all():
                raise InputError(f'{samples[n].video_path}: its features are NaN or infinite.')
            samples[n].statistics = rows
            if entry := samples[n].get('cache_entry'):
                with suppress(OSError), atomic_path(entry) as partial:  # training needs no cache
                    np.save(partial, rows)
    return [torch.from_numpy(sample.pop('statistics')) for sample in samples]
