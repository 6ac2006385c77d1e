"""CPU time of the whole training pipeline, stock and ours, on originals and repacked copies."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from itertools import cycle, islice, permutations

import cv2
import numpy as np
from mmengine.config import Config
from mmengine.dataset import Compose

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.video import VideoReader, repack_video
from msrf_mmaction.video.index.cache import recent_indexes

from .stock import stock_pipeline
from .timing import Row, Videos, cpu_ms, spread

JITTER_ORDERS = list(permutations(range(4)))


def pipeline(steps: list[dict], files: Mapping[str, str]) -> Callable[[tuple[int, str]], object]:
    """Every clip comes from a new video, and all pipelines draw the same frames and crops."""
    composed = Compose(steps)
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


def compare(name: str, videos: list[str], clips: int, scratch: str) -> Iterator[Row]:
    steps = Config.fromfile(find_config('msrf_k400')).train_pipeline
    sampler = Config.fromfile(find_config('msrf_ucf101_shots')).train_pipeline[1]
    originals = {video: video for video in videos}
    copies = {video: os.path.join(scratch, f'{n}.mp4') for n, video in enumerate(videos)}
    for video, copy in copies.items():
        repack_video(video, copy)
    disk = sum(map(os.path.getsize, copies.values())) / sum(map(os.path.getsize, videos))
    loss = np.mean([psnr(*pair) for pair in copies.items()])
    by_shots = pipeline([steps[0], dict(sampler, cache_dir=scratch), *steps[2:]], originals)
    for job in enumerate(videos):
        by_shots(job)  # fills the cache of shots
    rivals = {
        'stock': pipeline(stock_pipeline(steps), originals),
        name: pipeline(steps, originals),
        f'{name}, sampled by shots': by_shots,
        f'{name}, repacked to {disk:.0%} of the size at {loss:.1f} dB': pipeline(steps, copies),
    }
    ms = cpu_ms(rivals, list(enumerate(islice(cycle(videos), clips))))
    stock = ms.pop('stock')
    yield from (Row(case, 'stock', stock, ours, 'clip') for case, ours in ms.items())


def rows(videos: Videos) -> Iterator[Row]:
    for name, clips in videos.items():
        with tempfile.TemporaryDirectory() as scratch:
            yield from compare(name, spread(clips, 12), len(JITTER_ORDERS), scratch)
