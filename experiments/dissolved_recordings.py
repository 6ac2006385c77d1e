"""Builds long recordings with known events, by dissolving real clips into one another.

python -m experiments.dissolved_recordings data recordings

`data` holds `ucf101/videos` with ten classes, and any other footage in `fights/videos` and
`falls/videos`. Each recording takes one UCF101 group's clips, in a random order, and two pieces of
the other footage. Three classes stay unlabelled. Groups 1 to 7 go to `test`, as in the official
split 1, and the others to `train`. No source video is in both.
"""

import argparse
import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np

from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.writer import write_video

FPS, SIZE = 25, (320, 240)
DISSOLVE_FRAMES = 12
MAX_CLIP_SECONDS = 8
TEST_GROUPS = range(1, 8)
UNLABELLED = ('HandstandWalking', 'Lunges', 'WallPushups')


def clip_frames(path: Path) -> np.ndarray:
    reader = VideoReader(path)
    times = np.arange(0, min(reader.duration, MAX_CLIP_SECONDS) - 1e-3, 1 / FPS)
    return np.stack(reader.read(reader.timing.frame_at(times), SIZE))


def dissolved(clips: list[np.ndarray]) -> Iterator[np.ndarray]:
    shares = np.linspace(0, 1, DISSOLVE_FRAMES + 2)[1:-1, None, None, None]
    tail = None
    for clip in clips:
        head = clip[:DISSOLVE_FRAMES]
        yield from head if tail is None else (shares * head + (1 - shares) * tail).astype(np.uint8)
        yield from clip[DISSOLVE_FRAMES:-DISSOLVE_FRAMES]
        tail = clip[-DISSOLVE_FRAMES:]
    yield from tail


def other_footage(data: Path, subset: str) -> list[Path]:
    """One clip of each surveillance source, and each person's recordings, for one subset only."""
    with (data / 'fights/clips.csv').open() as file:
        by_source = {row['group']: row['video'] for row in csv.DictReader(file)}
    sources = [[data / 'fights/videos' / video] for video in by_source.values()]
    sources += [
        sorted(person.rglob('*.mp4')) for person in sorted((data / 'falls/videos').iterdir())
    ]
    chosen = [clips for n, clips in enumerate(sources) if (n % 4 == 0) == (subset == 'test')]
    return [clip for clips in chosen for clip in clips]


def build(data: Path, out: Path) -> None:
    groups = defaultdict(list)
    for path in sorted((data / 'ucf101/videos').glob('*/*.avi')):
        groups[int(re.search(r'_g(\d+)', path.name)[1])].append(path)
    for subset in ('train', 'test'):
        random = np.random.default_rng(0)
        others, rows = cycle(random.permutation(other_footage(data, subset))[::-1]), []
        for group in (g for g in sorted(groups) if (g in TEST_GROUPS) == (subset == 'test')):
            paths = list(random.permutation([*groups[group], next(others), next(others)]))
            clips, name = [clip_frames(path) for path in paths], f'recording_{group:02}.mp4'
            write_video(out / subset / name, dissolved(clips), fps=FPS)
            # One clip gives way to the next in the middle of their dissolve.
            edges = np.cumsum([DISSOLVE_FRAMES / 2, *(len(c) - DISSOLVE_FRAMES for c in clips)])
            edges[0], edges[-1] = 0, edges[-1] + DISSOLVE_FRAMES / 2
            for path, start, end in zip(paths, edges[:-1] / FPS, edges[1:] / FPS, strict=True):
                if path in groups[group] and path.parent.name not in UNLABELLED:
                    rows.append([name, path.parent.name, f'{start:.2f}', f'{end:.2f}'])
        with (out / f'{subset}.csv').open('w', newline='') as file:
            csv.writer(file).writerows([['video', 'label', 'start', 'end'], *rows])


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('out', type=Path)
    build(**vars(parser.parse_args()))
