"""CPU time of the whole training pipeline, stock and ours, on originals and repacked copies.

python benchmarks/video_pipeline.py UCF101_FOLDER KINETICS_FOLDER
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from itertools import cycle, islice, permutations
from pathlib import Path

import cv2
import numpy as np
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import init_default_scope
from video_timing import cpu_ms, find_videos, print_row, print_setting

from msrf_mmaction.video import VideoReader, repack_video
from msrf_mmaction.video.index_cache import recent_indexes

CONFIG = Path(__file__).resolve().parents[1] / 'configs' / 'msrf_k400.py'
STOCK = {'VideoInit': 'DecordInit', 'VideoDecode': 'DecordDecode', 'FastColorJitter': 'ColorJitter'}
JITTER_ORDERS = list(permutations(range(4)))


def pipeline(*, stock: bool, files: Mapping[str, str]) -> Callable[[tuple[int, str]], object]:
    """Every clip is a video's first visit, and rivals draw the same frames and crops."""
    renamed = STOCK if stock else {}
    steps = Config.fromfile(CONFIG).train_pipeline
    composed = Compose([dict(step, type=renamed.get(step.type, step.type)) for step in steps])
    jitter = next(step for step in composed.transforms if hasattr(step, 'fn_idx'))

    def run(job: tuple[int, str]) -> object:
        seed, video = job
        np.random.seed(seed)
        jitter.fn_idx = JITTER_ORDERS[seed % len(JITTER_ORDERS)]
        recent_indexes.clear()
        return composed(dict(filename=files[video], label=0, start_index=0, modality='RGB'))

    return run


def psnr(original: str, copy: str) -> float:
    """Compare in RGB, at the size of the copy."""
    small = VideoReader(copy)
    pairs = zip(VideoReader(original).frames(small.size), small.frames(), strict=True)
    error = np.mean([cv2.norm(a, b, cv2.NORM_L2SQR) / a.size for a, b in pairs])
    return float(10 * np.log10(255**2 / error))


def compare(folder: Path, clips: int, scratch: str) -> None:
    videos = find_videos(folder, clips)
    originals = {video: video for video in videos}
    copies = {video: os.path.join(scratch, f'{n}.mp4') for n, video in enumerate(videos)}
    start = time.process_time()
    for video, copy in copies.items():
        repack_video(video, copy)
    seconds = (time.process_time() - start) / len(videos)
    rivals = {
        'stock': pipeline(stock=True, files=originals),
        'ours': pipeline(stock=False, files=originals),
        'stock on copies': pipeline(stock=True, files=copies),
        'ours on copies': pipeline(stock=False, files=copies),
    }
    ms = cpu_ms(rivals, list(enumerate(islice(cycle(videos), clips))))
    disk = sum(map(os.path.getsize, copies.values())) / sum(map(os.path.getsize, videos))
    loss = float(np.mean([psnr(*pair) for pair in copies.items()]))
    times = (f'{spent:.1f} ms ({ms["stock"] / spent:.2f}x)' for spent in ms.values())
    print_row(folder.name, *times, disk, loss, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folders', type=Path, nargs='+')
    parser.add_argument('--clips', type=int, default=48)
    args = parser.parse_args()
    init_default_scope('mmaction')
    print_setting('av', 'decord', 'mmaction2')
    print_row(
        *('videos', 'stock', 'ours', 'stock on copies', 'ours on copies'),
        *('disk, copies / originals', 'PSNR dB', 'CPU s to repack a video'),
    )
    for folder in args.folders:
        with tempfile.TemporaryDirectory() as scratch:
            compare(folder, args.clips, scratch)


if __name__ == '__main__':
    main()
