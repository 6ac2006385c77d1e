"""Times whole configs in mmengine's runner: one training step, and training from video files."""

import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from mmengine.config import Config
from mmengine.runner import Runner

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.video.writer import write_video

from ..stock import stock_config
from .setting import Setting, step_seconds

STOCK, FAST = 'literal, stock defaults', 'fast config'
# A wave is one batch from each worker. They arrive together, and two waves are prefetched.
_WAVES_SKIPPED, _WAVES_TIMED = 2, 3


class Training(NamedTuple):
    step: float
    """Seconds, on a batch that is already in the host's memory."""
    from_video: float | None
    """Seconds per step, including data loading."""


def generate_videos(folder: Path, count: int, frames: int) -> tuple[str, ...]:
    """Drifting texture in H.264, at the size of Kinetics' usual copies."""
    rng = np.random.default_rng(0)
    paths = tuple(str(folder / f'{number}.mp4') for number in range(count))
    for path in paths:
        scene = cv2.resize(rng.integers(256, size=(64, 240, 3), dtype=np.uint8), (960, 256))
        write_video(path, (scene[:, 2 * t : 2 * t + 340] for t in range(frames)), fps=30)
    return paths


def _config(name: str, batch: int, batches: int, folder: Path, setting: Setting) -> Config:
    cfg = Config.fromfile(find_config('msrf_k400' if name == STOCK else 'msrf_k400_fast'))
    if name == STOCK:
        cfg = stock_config(cfg)
    loader = cfg.train_dataloader
    videos = islice(cycle(setting.videos), batch * batches)
    (folder / 'list.txt').write_text(''.join(f'{video}\t0\n' for video in videos))
    loader.update(batch_size=batch, num_workers=min(batches, setting.data_workers))
    loader.dataset.update(ann_file=str(folder / 'list.txt'), data_prefix={'video': ''})
    loader.dataset.delimiter = '\t'  # the stock dataset would split a path at its spaces
    for step in loader.dataset.pipeline:
        if step.type == 'RandomCrop':
            step.size = setting.clips['msrf'][2]
    cfg.model.backbone.update(setting.options['msrf'])
    cfg.model.cls_head.in_channels = setting.features
    cfg.env_cfg.cudnn_benchmark &= not setting.only_compile
    cfg.update(work_dir=str(folder), log_level='ERROR', val_cfg=None, val_dataloader=None)
    cfg.update(val_evaluator=None, train_cfg={'type': 'EpochBasedTrainLoop', 'max_epochs': 0})
    cfg.param_scheduler[0].end = 1  # it would end with the last epoch, and there is none
    return cfg


def time_config(name: str, batch: int, setting: Setting) -> Training:
    """Only the first batch size is also timed from video."""
    reads_video = batch == setting.batches[0] and not setting.only_compile
    skipped, timed = (setting.data_workers * waves for waves in (_WAVES_SKIPPED, _WAVES_TIMED))
    count = 1 + skipped + timed + setting.data_workers if reads_video else 1
    torch.compiler.reset()
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner.from_cfg(_config(name, batch, count, Path(folder), setting))
        runner.train()  # zero epochs: this only sets everything up
        runner.call_hook('before_train_epoch')
        runner.model.train()
        loop, batches, from_video = runner.train_loop, iter(runner.train_dataloader), None

        def step(data: dict) -> None:
            loop.run_iter(loop.iter, data)

        first = next(batches)
        if reads_video:
            step(first)
            # Skip the batches prefetched meanwhile, which would make the loader look faster. Then
            # time a whole number of waves.
            data = next(islice(batches, skipped, None))
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(timed):
                step(data)
                data = next(batches)
            torch.cuda.synchronize()
            from_video = (time.perf_counter() - start) / timed
        for _ in batches:  # until the workers are idle
            pass
        return Training(step_seconds(lambda: step(first), setting), from_video)
