"""The baseline for whole runs: the literal network with MMAction2's pipeline and preprocessor."""

from pathlib import Path

import torch
from mmaction.apis import init_recognizer
from mmaction.registry import MODELS
from mmengine.config import Config

from .literal import literal_network

STEPS = {'VideoInit': 'DecordInit', 'VideoDecode': 'DecordDecode', 'FastColorJitter': 'ColorJitter'}

MODELS.register_module('LiteralMSRFNet', module=literal_network)


def stock_pipeline(steps: list[dict]) -> list[dict]:
    """Our sampler stays, so that both sides decode the same frames."""
    return [dict(step, type=STEPS.get(step['type'], step['type'])) for step in steps]


def stock_config(ours: Config) -> Config:
    cfg = Config(ours.to_dict())
    cfg.custom_imports = {'imports': ['msrf_mmaction', __name__]}
    cfg.model.backbone.type = 'LiteralMSRFNet'
    del cfg.model.backbone.fusion
    cfg.model.data_preprocessor.type = 'ActionDataPreprocessor'
    cfg.test_pipeline = stock_pipeline(cfg.test_pipeline)
    for stage in ('train', 'val', 'test'):
        dataset = cfg[f'{stage}_dataloader'].dataset
        dataset.update(type='VideoDataset', pipeline=stock_pipeline(dataset.pipeline))
    return cfg


def written(cfg: Config, path: Path) -> Path:
    path.write_text(cfg.pretty_text)
    return path


def random_checkpoint(cfg: Config, path: Path) -> Path:
    """Save random weights with which our network and the literal one give the same output."""
    model = init_recognizer(Config(cfg.to_dict()), device='cpu')
    for block in model.backbone.modules():
        if hasattr(block, 'conv3'):
            block.conv3.bn.weight.data.fill_(0.1)  # so that sixteen sums do not overflow
    torch.save({'state_dict': model.state_dict(), 'meta': {'cfg': cfg.pretty_text}}, path)
    return path
