"""`msrf predict` beside a loop of stock `inference_recognizer`, start-up included."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from mmengine.config import Config

from msrf_mmaction.apis.shipped_configs import find_config

from .stock import random_checkpoint, stock_config, written
from .timing import Row, Skipped, Videos, timed_command

MANY = 200
# Stock MMAction2 does not import without our repairs.
STOCK_LOOP = """
import json, sys, msrf_mmaction
from mmaction.apis import inference_recognizer, init_recognizer
model = init_recognizer(sys.argv[1], sys.argv[2], 'cpu')
for video in sys.argv[3:]:
    print(json.dumps({'score': inference_recognizer(model, video).pred_score.max().item()}))
"""


def _label(*arguments: object) -> tuple[float, list[float]]:
    seconds, output = timed_command(sys.executable, *arguments)
    lines = (json.loads(line) for line in output.splitlines() if line.startswith('{"'))
    return 1000 * seconds, [line['score'] for line in lines]


def compare(case: str, cfg: Config, videos: list[str]) -> Iterator[Row]:
    cfg.model.cls_head.average_clips = 'score'  # a softmax would hide differences
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = random_checkpoint(cfg, Path(scratch, 'model.pth'))
        our_ms, our_scores = _label('-m', 'msrf_mmaction', 'predict', '--json', checkpoint, *videos)
        for peer, rival in (('stock loop', stock_config(cfg)), ('stock loop on our model', cfg)):
            config = written(rival, Path(scratch, 'config.py'))
            ms, scores = _label('-c', STOCK_LOOP, config, checkpoint, *videos)
            if rival is cfg:  # decord numbers the frames of some files differently
                np.testing.assert_allclose(our_scores, scores, rtol=1e-3)
            yield Row(case, peer, ms, our_ms, 'command')


def rows(videos: Videos) -> Iterator[Row | Skipped]:
    name, clips = next(iter(videos.items()))
    cfg = Config.fromfile(find_config('msrf_k400'))
    yield from compare(f'1 {name} video, ten crops of 224, fp32', cfg, clips[:1])
    if len(clips) < MANY:
        yield Skipped(f'{MANY} videos', f'{name} has only {len(clips)}')
        return
    # At ten crops of 224, the peer alone would take a quarter of an hour.
    steps = cfg.to_dict()['val_pipeline']
    steps[3]['scale'], steps[4]['crop_size'] = (-1, 128), 112
    cfg.test_pipeline = cfg.test_dataloader.dataset.pipeline = steps
    yield from compare(f'{MANY} {name} videos, one crop of 112, fp32', cfg, clips[:MANY])
