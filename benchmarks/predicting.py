"""`predict` beside a loop of stock `inference_recognizer`, with the same MSRFNet and pipeline.

python benchmarks/predicting.py VIDEO_FOLDER [--ten-crops]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from mmaction.apis import inference_recognizer, init_recognizer
from mmengine.config import Config
from mmengine.dataset import Compose
from video_timing import find_videos, print_row, print_setting

from msrf_mmaction.apis.predict import predict
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.apis.trained import Trained, load_trained
from msrf_mmaction.video.index_cache import recent_indexes

ROUNDS = 3


def compare(name: str, trained: Trained, videos: list[str]) -> None:
    pipeline = Compose(trained.cfg.test_pipeline)
    rivals = (
        lambda: [inference_recognizer(trained.model, v, pipeline).pred_score for v in videos],
        lambda: [result.scores for result in predict(trained, videos)],
    )
    inference_recognizer(trained.model, videos[0], pipeline)  # loads the kernels
    seconds, scores = np.zeros((ROUNDS, 2)), [None, None]
    for turn, rival in np.ndindex(ROUNDS, 2):
        recent_indexes.clear()
        start = time.perf_counter()
        scores[rival] = rivals[rival]()
        seconds[turn, rival] = time.perf_counter() - start
    np.testing.assert_allclose(scores[1], torch.stack(scores[0]).cpu(), atol=1e-6)
    stock, ours = (float(ms) for ms in 1000 * np.median(seconds, axis=0) / len(videos))
    print_row(name, round(stock), round(ours), stock / ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('videos', type=Path)
    parser.add_argument('--ten-crops', action='store_true', help='instead of the centre crop')
    options = parser.parse_args()
    print_setting('torch', 'mmaction2')
    print_row('Views', 'Stock loop, ms a video', '`predict`, ms a video', 'Ratio')
    cfg = Config.fromfile(find_config('msrf_k400'))
    if not options.ten_crops:
        cfg.test_dataloader = cfg.val_dataloader
    with tempfile.NamedTemporaryFile(suffix='.pth') as file:
        torch.save(init_recognizer(cfg, device='cpu').state_dict(), file.name)
        trained = load_trained(file.name, config=cfg)
    name, count = ('Ten crops', 3) if options.ten_crops else ('Centre crop', 12)
    compare(name, trained, find_videos(options.videos, count))


if __name__ == '__main__':
    main()
