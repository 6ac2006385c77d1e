"""Shot detection, entropy and weighted sampling, from section 4 of the two-stream paper."""

from .analysis import Shots, analyse, find_cuts
from .cache import ShotCache
from .cuts import CutSettings
from .footage import Footage, FrameFiles, VideoFile

__all__ = [
    'CutSettings',
    'Footage',
    'FrameFiles',
    'ShotCache',
    'Shots',
    'VideoFile',
    'analyse',
    'find_cuts',
]
