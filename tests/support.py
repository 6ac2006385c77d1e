"""Small models, configs and processes for the tests."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import torch
from mmengine.config import Config

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.apis.train import on_this_node_alone

ROOT = Path(__file__).resolve().parents[1]
NARROW = {'base_channels': 8, 'stage_blocks': (1, 1, 2, 1)}


def randomised(model):
    """Randomise the BatchNorm layers. A new block's last one is zero, hiding its convolutions."""
    for module in model.modules():
        if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
            for values in (module.weight, module.running_var):
                values.data.uniform_(0.5, 1.5)
            for values in (module.bias, module.running_mean):
                values.data.normal_(std=0.2)
    return model


def relative_error(actual, expected):
    actual, expected = actual.detach().double(), expected.detach().double()
    assert actual.shape == expected.shape
    return float((actual - expected).norm() / expected.norm().clamp(min=1e-30))


def tiny_config(figures, work_dir, name='msrf_demo', **options):
    """A demo config that trains for one step and then validates."""
    cfg = Config.fromfile(find_config(name))
    cfg.work_dir = str(work_dir)
    cfg.train_cfg.max_epochs = 1
    cfg.log_level = 'INFO'
    cfg.param_scheduler = [{'type': 'MultiStepLR', 'milestones': [1]}]
    for loader in (cfg.train_dataloader, cfg.test_dataloader):
        loader.dataset.data_root = str(figures)
    cfg.update(val_cfg={}, val_dataloader=cfg.test_dataloader, val_evaluator=cfg.test_evaluator)
    cfg.merge_from_dict(options)
    return cfg


def narrow_small_recipe(cfg):
    """Make a config for small datasets quick, and free of downloads."""
    backbone, widths = cfg.model.backbone, []
    for part in [backbone.rgb, backbone.skeleton] if 'rgb' in backbone else [backbone]:
        part.update(pretrained=None, base_channels=8, stage_blocks=(1, 1, 1))
        widths.append(128 if part.depth == 50 else 32)
    cfg.model.cls_head.in_channels = widths if 'rgb' in backbone else widths[0]


def free_port():
    return on_this_node_alone()['PORT']


def start(*command, cwd=ROOT, **variables):
    environment = {'PYTHON': sys.executable, 'PORT': free_port(), 'CUDA_VISIBLE_DEVICES': ''}
    return subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, 'PYTHONPATH': str(ROOT), **environment, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process, *, succeeds=True):
    try:
        output, _ = process.communicate(timeout=1200)
    finally:
        process.terminate()
    assert (process.returncode == 0) == succeeds, output[-4000:]
    return output


def run(*command, succeeds=True, **options):
    return finish(start(*command, **options), succeeds=succeeds)


def run_python(code, *arguments, **options):
    return run(sys.executable, '-c', textwrap.dedent(code), *arguments, **options)
