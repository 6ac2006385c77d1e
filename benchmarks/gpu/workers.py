"""Measurements run in other processes, so that a crash or a hang costs only its own row."""

import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, NamedTuple

OUT_OF_TIME = 'out of time'
OUT_OF_MEMORY = 'out of memory'


class Missing(NamedTuple):
    """The result of a row that could not be measured."""

    reason: str


def _attempt(job: Callable[[], Any]) -> tuple[Any, bool]:
    """Return the result, and whether the process is reusable. CUDA errors can be permanent."""
    try:
        return job(), True
    except Exception as error:
        if OUT_OF_MEMORY in str(error):
            return Missing(OUT_OF_MEMORY), True
        traceback.print_exc()
        is_cuda_error = any(name in str(error) for name in ('CUDA', 'CUDNN', 'cuDNN', 'CUBLAS'))
        return Missing(f'failed with {type(error).__name__}'), not is_cuda_error


def _serve(pipe: Connection) -> None:
    os.setpgrp()  # its data workers and compilers end with it
    with suppress(EOFError):
        while True:
            pipe.send(_attempt(pipe.recv()))


class Worker:
    """A process that runs one job at a time. It is replaced after a crash or a timeout."""

    def __init__(self) -> None:
        self._process: Any = None

    def run(self, job: Callable[[], Any], deadline: float) -> Any:
        """The job's result, or `Missing`. The deadline is by `time.monotonic`."""
        if time.monotonic() >= deadline:
            return Missing(OUT_OF_TIME)
        if self._process is None:
            context = multiprocessing.get_context('spawn')
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(far_end,))
            self._process.start()
            far_end.close()
        try:
            self._pipe.send(job)
            is_done = self._pipe.poll(max(0, deadline - time.monotonic()))
            result, is_reusable = self._pipe.recv() if is_done else (Missing(OUT_OF_TIME), False)
        except (EOFError, ConnectionError):
            result, is_reusable = Missing('its process died'), False
        if not is_reusable:
            self.close()
        return result

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()


def run_together(jobs: Iterable[Callable[[], Any]], count: int, deadline: float) -> list[Any]:
    """Run the jobs in `count` processes, and return their results."""
    workers, idle = [Worker() for _ in range(count)], SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Callable[[], Any]) -> Any:
        worker = idle.get()
        try:
            return worker.run(job, deadline)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(count)
    try:
        return list(threads.map(run, jobs))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()


def run_in_turn(
    jobs: Iterable[Callable[[], Any]], seconds_each: float, deadline: float
) -> Iterator[Any]:
    with closing(Worker()) as worker:
        for job in jobs:
            yield worker.run(job, min(deadline, time.monotonic() + seconds_each))
