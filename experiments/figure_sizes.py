"""Write stick figures of mixed sizes to train on, and a test list for each of five sizes."""

import argparse
from pathlib import Path

import numpy as np

from msrf_mmaction.annotations.lists import format_list
from msrf_mmaction.apis.demo.stick_figures import ACTIONS, film
from msrf_mmaction.video.writer import write_video

SIZES = (8, 13, 21, 34, 56)
TRAIN_PER_ACTION, TEST_PER_ACTION = 20, 20  # at each size


def write_list(out: Path, name: str, sizes: list[int], rng: np.random.Generator) -> None:
    videos = []
    for number, size in enumerate(sizes):
        for label, action in enumerate(ACTIONS):
            video = f'{name}/{action}_{number:03}.mp4'
            write_video(out / 'videos' / video, film(action, rng, size=size).frames[::2], fps=6)
            videos.append((video, label))
    (out / f'{name}.txt').write_text(format_list(videos))


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--out', type=Path, default=Path('data/figure_sizes'))
    out, rng = parser.parse_args().out, np.random.default_rng(0)
    write_list(out, 'train', [*SIZES] * TRAIN_PER_ACTION, rng)
    for size in SIZES:
        write_list(out, f'test_{size}', [size] * TEST_PER_ACTION, rng)
