"""Repairs of datasets and of the dataloader's worker processes."""

from multiprocessing.queues import Queue
from typing import Any

import numpy as np
from mmaction.datasets import BaseActionDataset
from mmengine.dataset import Compose
from torch._utils import ExceptionWrapper
from torch.utils.data import get_worker_info

from .patching import patch

_print_error = Queue._on_queue_feeder_error  # type: ignore[attr-defined]


def _classes_of_video(dataset: BaseActionDataset, idx: int) -> list[int]:
    label = dataset.get_data_info(idx)['label']
    return (np.flatnonzero(np.asarray(label)) if dataset.multi_class else np.ravel(label)).tolist()


def _pickled_state(pipeline: Compose) -> dict[str, Any]:
    # A spawned worker that unpickles this function imports our package, which applies the repairs.
    return {**vars(pipeline), '_repair': repair}


def _send_error(queue: Queue, error: Exception, item: Any) -> None:
    # If /dev/shm is full, a stock worker drops the batch, and the run waits for it for ever.
    match get_worker_info(), item:
        case worker, (int(index), batch) if worker and not isinstance(batch, ExceptionWrapper):
            queue.put((index, ExceptionWrapper(where=f'in DataLoader worker process {worker.id}')))
        case _:
            _print_error(error, item)


def repair() -> None:
    patch(BaseActionDataset, 'get_cat_ids', _classes_of_video, 'Support ClassBalancedDataset.')
    patch(Compose, '__getstate__', _pickled_state, 'Apply the repairs in spawned data workers.')
    patch(Queue, '_on_queue_feeder_error', _send_error, 'Report a batch that a worker cannot send.')
