"""A data worker that cannot send a batch drops it, and the run then waits for it for ever.

A queue's background thread moves the batch into shared memory, which fails if /dev/shm is full.
"""

from multiprocessing.queues import Queue
from typing import Any

from torch._utils import ExceptionWrapper
from torch.utils.data import get_worker_info

_print_error = Queue._on_queue_feeder_error  # type: ignore[attr-defined]


def _send_error_instead(queue: Queue, error: Exception, item: Any) -> None:
    match get_worker_info(), item:
        case worker, (int(index), batch) if worker and not isinstance(batch, ExceptionWrapper):
            queue.put((index, ExceptionWrapper(where=f'in DataLoader worker process {worker.id}')))
        case _:
            _print_error(error, item)


def install() -> None:
    Queue._on_queue_feeder_error = _send_error_instead  # type: ignore[attr-defined]
