"""Does a trained multi-scale block on the frozen features add to the small recipe?

python -m experiments.multi_scale_block data/ucf101/videos

The block is MSRFNet's: one 3x3 kernel over space and one of 3 taps over time, each at several
dilations. Its scores are added to the closed-form head's, in three folds by source video.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from mmaction.registry import MODELS
from mmcv.transforms import Compose
from mmengine.config import Config
from mmengine.registry import init_default_scope
from torch import Tensor, nn

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.engine.fitting.cross_validation import fit_head
from msrf_mmaction.models.snippets import StatisticsHead
from msrf_mmaction.models.snippets.motion import moving_weights

WIDTH, EPOCHS, BATCH_SIZE, FOLDS = 32, 12, 8, 3


class Block(nn.Module):
    def __init__(self, channels: int, classes: int, scales: tuple[int, ...]) -> None:
        super().__init__()
        self.scales = scales
        self.reduce = nn.Sequential(nn.Dropout(0.2), nn.Linear(channels, WIDTH))
        self.space = nn.Conv3d(WIDTH, WIDTH, (1, 3, 3)).weight
        self.time = nn.Conv3d(WIDTH, WIDTH, (3, 1, 1)).weight
        self.classify = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, classes))

    def forward(self, maps: Tensor, weights: Tensor) -> Tensor:
        """Take (N, T, h, w, C) features, and (N, T, h, w) weights that favour what moves."""
        x = self.reduce(maps.float()).movedim(-1, 1)
        y = sum(F.conv3d(x, self.space, padding=(0, s, s), dilation=(1, s, s)) for s in self.scales)
        y = y.relu()
        y = sum(F.conv3d(y, self.time, padding=(s, 0, 0), dilation=(s, 1, 1)) for s in self.scales)
        return self.classify(((x + y).relu() * weights[:, None]).sum((2, 3, 4)))


@torch.no_grad()
def frozen_features(videos: list[Path]) -> list[Tensor]:
    """Return the videos' statistics, feature maps and pooling weights."""
    cfg = Config.fromfile(find_config('dinov2_small'))
    model, pipeline, rows = MODELS.build(cfg.model), Compose(cfg.pipeline), []
    model.init_weights()
    for video in videos:
        features = model.backbone(pipeline({'filename': str(video), 'start_index': 0})['inputs'])
        weights = moving_weights(features.motion_maps[:, :, 0])
        maps = features.feature_maps.movedim(2, -1).half()
        rows.append((model.cls_head.pool(features), maps, weights / weights.sum()))
    return [torch.cat(column) for column in zip(*rows, strict=True)]


def trained_block(maps: Tensor, weights: Tensor, labels: Tensor, scales: tuple[int, ...]) -> Block:
    torch.manual_seed(0)
    block = Block(maps.shape[-1], int(labels.max()) + 1, scales)
    optimizer = torch.optim.AdamW(block.parameters(), weight_decay=0.05)
    batches = [b for _ in range(EPOCHS) for b in torch.randperm(len(labels)).split(BATCH_SIZE)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, len(batches))
    for batch in batches:
        optimizer.zero_grad()
        logits = block(maps[batch], weights[batch])
        F.cross_entropy(logits, labels[batch], label_smoothing=0.1).backward()
        optimizer.step()
        schedule.step()
    return block.eval()


def main(folder: Path) -> None:
    init_default_scope('mmaction')
    videos = sorted(folder.glob('*/*.avi'))
    labels = torch.tensor(np.unique([v.parent.name for v in videos], return_inverse=True)[1])
    groups = np.array([int(re.search(r'_g(\d+)', video.name)[1]) for video in videos])
    statistics, maps, weights = frozen_features(videos)
    targets = F.one_hot(labels).bool()
    logits = {key: torch.zeros(targets.shape) for key in ('head', (1,), (1, 2, 3))}
    for fold in range(FOLDS):
        test = torch.from_numpy(groups % FOLDS == fold)
        head = StatisticsHead(targets.shape[1], maps.shape[-1])
        own_groups = groups[~test.numpy()]
        fit_head(head, statistics[~test].__getitem__, targets[~test], own_groups, own_groups)
        logits['head'][test] = head.classify(statistics[test]).detach()
        for scales in list(logits)[1:]:
            block = trained_block(maps[~test], weights[~test], labels[~test], scales)
            with torch.no_grad():
                logits[scales][test] = block(maps[test], weights[test])
    for name, alone in logits.items():
        top1 = [(x.argmax(1) == labels).float().mean() for x in (alone, alone + logits['head'])]
        print(f'{name}: {top1[0]:.1%} alone, {top1[1]:.1%} with the head')


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path)
    main(parser.parse_args().folder)
