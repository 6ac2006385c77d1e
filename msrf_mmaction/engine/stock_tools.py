"""Making our configs look as MMAction2's own tools expect."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.config import Config

from ..upstream.patching import around
from .data.splits_option import STAGES

# These compare type names. The first would refuse our dataset. The second would ignore --video-root
# and --long-video-mode, and so extract other features than were asked for.
_TOOLS = ('check_videos.py', 'clip_feature_extraction.py')
_STOCK_NAMES = {
    'VideoListDataset': 'VideoDataset',
    'SegmentSampleFrames': 'UniformSample',
    'ShotEntropySampleFrames': 'UniformSample',
}


class _DropInName(str):
    """One of our type names, which also equals the name of the stock type that it replaces."""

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


def _test_pipeline(cfg: Config) -> Any:
    """`vis_cam.py` and `inference_recognizer` read this variable, which a prepared config lacks."""
    return cfg.get('test_pipeline') or cfg.test_dataloader.dataset.pipeline


Config.test_pipeline = property(_test_pipeline)


# Not `fromfile`, which is already running when `custom_imports` loads this package.
@around(Config, '__init__')
def _init(init: Callable[..., None], cfg: Config, *args: Any, **kwargs: Any) -> None:
    init(cfg, *args, **kwargs)
    if sys.argv and Path(sys.argv[0]).name in _TOOLS:
        _mark_drop_ins([cfg.get(f'{stage}_dataloader') for stage in STAGES])
