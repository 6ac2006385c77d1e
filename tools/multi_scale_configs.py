"""Tries `MultiScale` on every stock recognition and PoseC3D config, and prints a Markdown table.

python tools/multi_scale_configs.py
python tools/multi_scale_configs.py tsm x3d

A config works if its backbone with scales loads the stock backbone's weights, gives the same
features on a small input, and gets a gradient for its scale weights. A config that neither works
nor is refused stops the script. Nothing is downloaded.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.registry import init_default_scope
from torch import Tensor, nn

from msrf_mmaction import InputError
from msrf_mmaction.apis.shipped_configs import STOCK
from msrf_mmaction.models.multi_scale_conv import MultiScaleConv

CONFIGS = STOCK / 'configs'


def stock_configs() -> list[tuple[str, Path]]:
    """Each config's folder name and path."""
    folders = [*sorted((CONFIGS / 'recognition').iterdir()), CONFIGS / 'skeleton' / 'posec3d']
    return [(folder.name, path) for folder in folders for path in sorted(folder.rglob('*.py'))]


def without_downloads(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: without_downloads(value) if isinstance(value, dict) else value
        for key, value in settings.items()
    } | ({'pretrained': None} if 'pretrained' in settings else {})


def small_inputs(backbone: Any, base: str) -> list[Tensor]:
    if base == 'RGBPoseConv3D':
        return [torch.randn(1, 3, 8, 64, 64), torch.randn(1, 17, 32, 16, 16)]
    stem = next(layer for layer in backbone.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d))
    if isinstance(stem, nn.Conv2d) and base != 'C2D':
        return [torch.randn(getattr(backbone, 'num_segments', 1), stem.in_channels, 32, 32)]
    frames, side = (16, 112) if base == 'C3D' else (8, 32)  # C3D ends in a linear layer
    return [torch.randn(1, stem.in_channels, frames, side, side)]


def features(backbone: nn.Module, inputs: list[Tensor]) -> Tensor:
    backbone.eval()
    output = backbone(*inputs)
    return torch.cat([part.flatten() for part in (output if type(output) is tuple else [output])])


def try_backbone(settings: dict[str, Any]) -> str:
    """Return the outcome for one config's `model.backbone`."""
    base = settings['type']
    try:
        ours = MODELS.build(settings | {'type': 'MultiScale', 'base': base})
    except InputError as error:
        if 'does not support' not in str(error):
            raise
        return 'refused'
    stock, inputs = MODELS.build(settings), small_inputs(ours, base)
    ours.load_state_dict(stock.state_dict())
    actual = features(ours, inputs)
    with torch.no_grad():
        expected = features(stock, inputs)
    if not (actual - expected).norm() < 1e-3 * expected.norm():
        raise RuntimeError('The features differ from those of the stock backbone.')
    weights = [layer.scale_weights for layer in ours.modules() if isinstance(layer, MultiScaleConv)]
    learning = [values for values in weights if values is not None and values.requires_grad]
    if not all(grad.any() for grad in torch.autograd.grad(actual.square().sum(), learning)):
        raise RuntimeError('Some scale weights get no gradient.')
    return 'works'


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument('folders', nargs='*', help='stock config folders (default: all)')
    folders = parser.parse_args().folders
    MMLogger.get_current_instance().setLevel('ERROR')  # TANet logs each of its weights
    init_default_scope('mmaction')
    outcomes: dict[str, str] = {}  # many configs share a backbone
    rows: Counter[tuple[str, str, str]] = Counter()
    for folder, path in stock_configs():
        if folders and folder not in folders:
            continue
        cfg = Config.fromfile(path, import_custom_modules=False)
        settings = without_downloads(cfg.model.backbone.to_dict())
        if (key := repr(settings)) not in outcomes:
            try:
                outcomes[key] = try_backbone(settings)
            except Exception as error:
                error.add_note(f'In {path}')
                raise
        rows[folder, settings['type'], outcomes[key]] += 1
    print('| Stock folder | `base` | Configs | Result |\n|---|---|---|---|')
    for (folder, base, outcome), count in rows.items():
        print(f'| `{folder}` | `{base}` | {count} | {outcome} |')


if __name__ == '__main__':
    main()
