"""Measure the time and memory to open a large skeleton file, with and without the cache (Linux)."""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from msrf_mmaction.skeleton.files import write_skeletons
from msrf_mmaction.skeleton.sources import SkeletonSource

from .timing import print_row, print_setting

# isort: split
import mmengine

PEOPLE, FRAMES, JOINTS, SAMPLES = 2, 300, 17, 2000


def write(path: Path, videos: int) -> None:
    joints = np.random.default_rng(0).uniform(1, 200, (PEOPLE, FRAMES, JOINTS, 3)).astype('f2')
    shared = dict(total_frames=FRAMES, img_shape=(240, 320))
    entries = (
        dict(shared, frame_dir=f'v{i}', keypoint=joints[..., :2], keypoint_score=joints[..., 2])
        for i in range(videos)
    )
    write_skeletons(path, entries)


def megabytes(field: str) -> float:
    return int(re.search(rf'{field}:\s*(\d+)', Path('/proc/self/status').read_text())[1]) / 1000


def in_child(job: Callable[..., object], *arguments: object) -> None:
    child = multiprocessing.get_context('fork').Process(target=job, args=arguments)
    child.start()
    child.join()


def measure(title: str, opener: Callable[[Path], object], path: Path, videos: int) -> None:
    private, peak, start = megabytes('RssAnon'), megabytes('VmHWM'), time.perf_counter()
    opened = opener(path)
    seconds, peak, sample_ms = time.perf_counter() - start, megabytes('VmHWM') - peak, ''
    if isinstance(opened, SkeletonSource):
        start = time.perf_counter()
        for i in np.random.default_rng(0).integers(videos, size=SAMPLES):
            entry = SkeletonSource(path).entry(f'/data/set/videos/class/v{i}.avi')
            entry.poses(np.arange(16) * 18, (256, 340))
        sample_ms = 1000 * (time.perf_counter() - start) / SAMPLES
    print_row(title, seconds, round(peak), round(megabytes('RssAnon') - private), sample_ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--videos', type=int, default=16000)
    videos = parser.parse_args().videos
    print_setting('mmengine', 'numpy')
    with tempfile.TemporaryDirectory() as folder:
        os.environ['XDG_CACHE_HOME'] = folder
        path = Path(folder, 'skeletons.pkl')
        in_child(write, path, videos)
        print(f'{videos} videos, {path.stat().st_size / 1e6:.0f} MB\n')
        print_row('Process', 'Opening, s', 'Peak, MB', 'Kept private, MB', 'A sample, ms')
        in_child(measure, 'mmengine.load', mmengine.load, path, videos)
        in_child(measure, 'Writing the cache', SkeletonSource, path, videos)
        in_child(measure, 'Any other', SkeletonSource, path, videos)


if __name__ == '__main__':
    main()
