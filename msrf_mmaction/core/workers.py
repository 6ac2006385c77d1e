"""Running a function on many videos in worker processes, with a progress bar."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from .errors import InputError

Job = TypeVar('Job')
Result = TypeVar('Result')


def core_count() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == 'linux' else os.cpu_count() or 1


def _exit_with_parent() -> None:
    """Make a worker exit when its parent dies, and on Ctrl-C without a traceback."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()


def map_in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], *, workers: int | None, title: str
) -> list[Result]:
    if not jobs:
        return []
    workers = min(workers or core_count(), len(jobs))
    chunk_size = min(32, 1 + len(jobs) // (100 * workers))
    with ProcessPoolExecutor(workers, initializer=_exit_with_parent) as pool:
        results = pool.map(work, jobs, chunksize=chunk_size)
        try:
            return list(tqdm(results, title, len(jobs), unit=' videos', mininterval=1))
        except BrokenExecutor as error:
            raise InputError(
                f'{title} stopped: a worker was killed, perhaps for memory. Try fewer --workers.'
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)
