"""Adjustments for MMAction2's own scripts and pipeline steps."""

import sys
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.fileio import file_client

from ..upstream.patching import Original, around, patch
from .data.splits_option import STAGES

# These scripts compare type names with stock ones. The first would refuse our dataset. The second
# would ignore --video-root and --long-video-mode, and so extract the wrong features.
_TOOLS = ('check_videos.py', 'clip_feature_extraction.py')
_STOCK_NAMES = {
    'VideoListDataset': 'VideoDataset',
    'SegmentSampleFrames': 'UniformSample',
    'ShotEntropySampleFrames': 'UniformSample',
}


class _DropInName(str):
    """One of our type names, which also equals the name of the stock type that it replaces.

    The scripts compare and build from the same string, so a plain stock name would build the
    stock type.
    """

    __hash__ = str.__hash__  # so a registry still finds our type

    def __eq__(self, other: object) -> bool:
        return other in (str(self), _STOCK_NAMES[str(self)])


def _mark_drop_ins(value: Any) -> None:
    if isinstance(value, dict):
        if isinstance(name := value.get('type'), str) and name in _STOCK_NAMES:
            value['type'] = _DropInName(name)
        value = list(value.values())
    for part in value if isinstance(value, list | tuple) else ():
        _mark_drop_ins(part)


def _init_config(init: Original, cfg: Config, *args: Any, **kwargs: Any) -> None:
    """In check_videos.py and clip_feature_extraction.py only, let our types pass as stock ones."""
    init(cfg, *args, **kwargs)
    if sys.argv and Path(sys.argv[0]).name in _TOOLS:
        _mark_drop_ins([cfg.get(f'{stage}_dataloader') for stage in STAGES])


def _log_without_deprecations(log: Original, message: str, *args: Any, **kwargs: Any) -> None:
    """Hide the FileClient deprecation notices that stock video readers cause."""
    if 'will be deprecated' not in message:
        log(message, *args, **kwargs)


def install() -> None:
    # `vis_cam.py` and `inference_recognizer` read this variable, which a prepared config lacks.
    value = property(lambda cfg: cfg.get('test_pipeline') or cfg.test_dataloader.dataset.pipeline)
    patch(Config, 'test_pipeline', value, "Default to the test set's pipeline.")
    # Not `fromfile`, which is already running when `custom_imports` loads this package.
    around(Config, '__init__', _init_config)
    around(file_client, 'print_log', _log_without_deprecations)
