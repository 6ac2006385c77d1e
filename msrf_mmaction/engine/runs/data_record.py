"""What a checkpoint records of its run's data: sets of fingerprints, in `meta['data_record']`.

`train` and `val` hold the labelled samples of the two lists, and `skeletons` the skeleton files.
`seen` holds every video that the weights were trained on, in this run or in one that it started
from.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch
from mmengine.runner import Runner

from ...checkpoints.stored_config import stored_config
from ...core.files import fingerprint
from ...datasets import VideoListDataset
from ..data.splits_option import dataset_configs
from ..data.supervision import video_lists
from .fingerprints import fingerprints_of

KEY = 'data_record'
Record = dict[str, set[int]]
_LIST_ARGUMENTS = (
    *('ann_file', 'data_root', 'data_prefix', 'indices'),
    *('delimiter', 'multi_class', 'num_classes'),
)


def record_of_run(runner: Runner) -> Record:
    dataset, validation = runner.train_dataloader.dataset, runner.val_loop
    training = fingerprints_of(dataset)
    sources = (source for videos in video_lists(dataset) for source in videos.skeleton_sources())
    return {
        'train': training.samples,
        'val': fingerprints_of(validation and validation.dataloader.dataset).samples,
        'skeletons': {fingerprint(str(source.path)) for source in sources},
        'seen': set(training.videos.values()),
    }


def as_tensors(record: Record) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(sorted(part), dtype=torch.int64) for name, part in record.items()}


def record_in(meta: Mapping[str, Any]) -> Record:
    """Return a checkpoint's record, or else rebuild it from the training lists in its config.

    A rebuilt record is empty if those lists or their videos are not on this machine.
    """
    if isinstance(stored := meta.get(KEY), dict):
        return {name: set(part.tolist()) for name, part in stored.items() if torch.is_tensor(part)}
    with suppress(Exception):  # a stored config is free-form, and can fail in nearly any way
        record: Record = {'train': set(), 'seen': set()}
        for _, settings in dataset_configs(stored_config(meta), ['train']):
            arguments = {name: settings[name] for name in _LIST_ARGUMENTS if name in settings}
            dataset = VideoListDataset(pipeline=[], lazy_init=True, **arguments)
            if settings['type'] != 'VideoListDataset' or not os.path.isfile(dataset.ann_file):
                return {}
            dataset.full_init()
            found = fingerprints_of(dataset)
            if not any(map(os.path.exists, found.videos)):
                return {}
            record['train'] |= found.samples
            record['seen'].update(found.videos.values())
        return record
    return {}
