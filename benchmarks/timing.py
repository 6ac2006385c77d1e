"""Shared by the benchmarks: finding clips, timing implementations in turn, and printing."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
import torch

from msrf_mmaction.annotations.video_files import list_videos

ROOT = Path(__file__).resolve().parents[1]
Job = TypeVar('Job')
Videos = Mapping[str, list[str]]
"""The real clips of each dataset."""

_JOBS_A_TURN = 8  # with one, each would find its data cached by the one before


class Row(NamedTuple):
    """A line of the table. `peer` is the baseline, and `per` is the unit of work that was timed."""

    case: str
    peer: str
    peer_ms: float
    our_ms: float
    per: str


class Skipped(NamedTuple):
    rows: str
    reason: str


def find_videos(folder: Path, count: int) -> list[str]:
    return spread([str(folder / name) for name in list_videos(folder)], count)


def spread(videos: Sequence[str], count: int) -> list[str]:
    """Return up to `count` of them, evenly spaced."""
    return [videos[i] for i in np.unique(np.arange(count) * len(videos) // count)]


def race(steps: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median seconds of each step, after a warm-up. Steps alternate, to cancel drift."""
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(1 + rounds):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def cpu_ms(rivals: Mapping[str, Callable[[Job], object]], jobs: Sequence[Job]) -> dict[str, float]:
    """Each implementation's mean CPU milliseconds per job. They alternate, to cancel drift."""
    cv2.setNumThreads(0)  # as in a data worker
    torch.set_num_threads(1)
    for run in rivals.values():
        run(jobs[0])
    spent = dict.fromkeys(rivals, 0.0)
    for first in range(0, len(jobs), _JOBS_A_TURN):
        for name, run in rivals.items():
            start = time.process_time()
            for job in jobs[first : first + _JOBS_A_TURN]:
                run(job)
            spent[name] += time.process_time() - start
    return {name: 1000 * seconds / len(jobs) for name, seconds in spent.items()}


def timed_command(*words: object) -> tuple[float, str]:
    """Run a command on the CPU. Return its seconds, start-up included, and its standard output."""
    variables = {**os.environ, 'PYTHON': sys.executable, 'CUDA_VISIBLE_DEVICES': ''}
    variables['PYTHONPATH'] = str(ROOT)
    start = time.perf_counter()
    done = subprocess.run(
        [str(word) for word in words], cwd=ROOT, env=variables, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f'{words[:4]} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}')
    return time.perf_counter() - start, done.stdout


def print_setting(*packages: str) -> None:
    details = Path('/proc/cpuinfo').read_text().splitlines() if sys.platform == 'linux' else []
    names = (line.partition(': ')[2] for line in details if line.startswith('model name'))
    memory = os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / 2**30
    print(
        f'{next(names, platform.machine())} ({torch.backends.cpu.get_cpu_capability()}), '
        f'{os.cpu_count()} cores, {torch.get_num_threads()} threads, {memory:.0f} GiB; '
        f'Python {platform.python_version()}, '
        + ', '.join(f'{package} {version(package)}' for package in packages),
        end='\n\n',
    )


def print_row(*cells: object) -> None:
    texts = (f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in cells)
    print('|', ' | '.join(texts), '|', flush=True)
