"""The two-stream paper's action sequence optimisation: shots, their entropy, weighted sampling."""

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
