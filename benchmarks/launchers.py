"""A whole epoch through tools/dist_train.sh, and ten-crop testing through tools/test.py."""

import re
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from mmengine.config import Config

from msrf_mmaction.apis.shipped_configs import find_config

from .stock import random_checkpoint, stock_config, written
from .timing import ROOT, Row, Videos, spread, timed_command

PROCESSES, STEPS, TEST_VIDEOS = 2, 3, 4


def _config(name: str, videos: list[str], count: int, folder: Path) -> Config:
    """A shipped config for one epoch over `count` clips. Its last log line has the mean step."""
    listed, chosen = folder / 'list.txt', islice(cycle(spread(videos, count)), count)
    listed.write_text(''.join(f'{video}\t{number % 10}\n' for number, video in enumerate(chosen)))
    cfg = Config.fromfile(find_config(name))
    cfg.work_dir, cfg.train_cfg.max_epochs = str(folder / 'run'), 1
    cfg.log_processor.window_size = count
    for stage in ('train', 'test'):
        loader = cfg[f'{stage}_dataloader']
        loader.num_workers = 1
        loader.dataset.update(ann_file=str(listed), data_prefix={'video': '/'}, delimiter='\t')
    return cfg


def _ms_per_step(log: str) -> float:
    return 1000 * float(re.findall(r' time: ([\d.]+)', log)[-1])


def epoch_rows(videos: Videos) -> Iterator[Row]:
    name, clips = next(iter(videos.items()))
    batch = PROCESSES * Config.fromfile(find_config('msrf_k400')).train_dataloader.batch_size
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def epoch(cfg: Config, *options: str) -> tuple[float, float]:
            script, config = ROOT / 'tools' / 'dist_train.sh', written(cfg, folder / 'config.py')
            seconds, log = timed_command(script, config, PROCESSES, '--no-validate', *options)
            return STEPS * _ms_per_step(log), 1000 * seconds

        paper, fast = (
            _config(recipe, clips, STEPS * batch, folder)
            for recipe in ('msrf_k400', 'msrf_k400_fast')
        )
        fp32, ours, bf16 = (
            epoch(stock_config(paper)),
            epoch(fast),
            epoch(stock_config(paper), '--amp'),
        )
    case = f'`msrf_k400_fast`, {STEPS * batch} {name} clips, {PROCESSES} processes'
    for peer, times in (('stock defaults (fp32)', fp32), ('stock with `--amp` (bf16)', bf16)):
        yield Row(case, peer, times[0], ours[0], 'epoch')
        yield Row(case, peer, times[1], ours[1], 'command')


def ten_crop_rows(videos: Videos) -> Iterator[Row]:
    name, clips = next(iter(videos.items()))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours = _config('msrf_k400', clips, TEST_VIDEOS, folder)
        checkpoint = random_checkpoint(ours, folder / 'model.pth')
        logs = [
            timed_command(
                sys.executable,
                ROOT / 'tools' / 'test.py',
                written(cfg, folder / 'config.py'),
                checkpoint,
            )[1]
            for cfg in (stock_config(ours), ours)
        ]
    yield Row(
        f'Ten crops, {TEST_VIDEOS} {name} videos, fp32', 'stock', *map(_ms_per_step, logs), 'video'
    )
