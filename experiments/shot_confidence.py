"""Measure how much of what unrelated shots cost the small recipe is won back by weighting shots.

Each clip and shot passes through the frozen network once, and a head is fitted for each split.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import torch
from mmaction.registry import MODELS
from mmcv.transforms import Compose
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.engine.fitting.cross_validation import fit_head
from msrf_mmaction.runtime.video_model import video_results
from msrf_mmaction.shots.confidence import confidence_weights
from msrf_mmaction.transforms.each_shot import EachShot

CLASSES = 10


def statistics_of(model: torch.nn.Module, prepared: dict) -> torch.Tensor:
    return model.statistics(**model.data_preprocessor(pseudo_collate([prepared])))[0]


def read_split(path: Path) -> dict[str, int]:
    return {name: int(label) for name, label in map(str.split, path.read_text().splitlines())}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data', type=Path, default=Path('data/ten_classes'))
    data = parser.parse_args().data
    init_default_scope('mmaction')
    cfg = Config.fromfile(find_config('dinov2_small'))
    cfg.model.cls_head.num_classes = CLASSES
    model, pipeline = MODELS.build(cfg.model).eval(), Compose(cfg.pipeline)
    model.init_weights()
    head, each_shot = model.cls_head, EachShot(pipeline.transforms)

    @cache
    def whole(video: Path) -> torch.Tensor:
        return statistics_of(model, pipeline(video_results(video)))

    @cache
    def by_shots(video: Path) -> tuple[torch.Tensor, list[int]]:
        shots = each_shot(video_results(video))['shots']
        if len(shots.lengths) == 1:
            return whole(video), shots.lengths
        return torch.cat([statistics_of(model, shot) for shot in shots.prepared]), shots.lengths

    def predictions(video: Path) -> dict[str, int]:
        statistics, lengths = by_shots(video)
        scores = head.classify(statistics).softmax(1).numpy()
        return {
            'whole video': int(head.classify(whole(video)).argmax()),
            'shots by length': (lengths @ scores).argmax(),
            'surest shot': scores.max(axis=0).argmax(),
            'shots by length and confidence': (
                confidence_weights(scores, lengths) @ scores
            ).argmax(),
        }

    accuracies = defaultdict(list)
    for split in (1, 2, 3):
        train, test = (read_split(data / f'{part}_split_{split}.txt') for part in ('train', 'val'))
        rows = torch.cat([whole(data / 'plain' / name) for name in train])
        targets = torch.eye(CLASSES, dtype=torch.bool)[list(train.values())]
        groups = np.arange(len(train))  # each clip has a source video of its own
        fit_head(head, rows.__getitem__, targets, groups, groups)
        for kind in ('plain', 'joined'):
            found = {name: predictions(data / kind / name) for name in test}
            for rule in next(iter(found.values())):
                right = [found[name][rule] == label for name, label in test.items()]
                accuracies[kind, rule].append(100 * np.mean(right))
                print(f'split {split}, {kind}, {rule}: {100 * np.mean(right):.1f}', flush=True)
    for (kind, rule), values in accuracies.items():
        splits = ' '.join(f'{value:5.1f}' for value in values)
        print(f'{kind:7} {rule:31} {splits}  {np.mean(values):5.1f} ± {np.std(values, ddof=1):.1f}')


if __name__ == '__main__':
    main()
