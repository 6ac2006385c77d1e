"""What the video benchmarks share: finding clips and timing rivals side by side."""

import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import torch

Job = TypeVar('Job')
_JOBS_A_TURN = 8  # with one, a rival would gain from following another over the same data


def find_videos(folder: Path, count: int) -> list[str]:
    """Return up to `count` videos, spread evenly over the folder."""
    found = sorted(str(p) for p in folder.rglob('*') if p.suffix in {'.avi', '.mkv', '.mp4'})
    if not found:
        raise SystemExit(f'{folder} holds no videos.')
    return [found[i] for i in np.unique(np.arange(count) * len(found) // count)]


def cpu_ms(rivals: Mapping[str, Callable[[Job], object]], jobs: Sequence[Job]) -> dict[str, float]:
    """Return each rival's mean CPU time for a job. They take turns, so noise reaches all alike."""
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


def print_setting(*packages: str) -> None:
    versions = ', '.join(f'{package} {version(package)}' for package in packages)
    print(f'{platform.machine()}, {os.cpu_count()} cores; {versions}\n')


def print_row(*cells: object) -> None:
    texts = (f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in cells)
    print('|', ' | '.join(texts), '|', flush=True)
