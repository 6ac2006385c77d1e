"""MMAction2 writes Grad-CAM and inferencer videos through `moviepy.editor`, which is gone."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from ..video.writer import write_video

_MODULE = 'moviepy.editor'


@dataclass
class ImageSequenceClip:
    """The part of moviepy's class that MMAction2 calls."""

    frames: Sequence[np.ndarray]
    fps: float

    def write_videofile(self, path: str, **moviepy_options: Any) -> None:
        write_video(path, (np.asarray(frame, np.uint8) for frame in self.frames), self.fps)

    write_gif = write_videofile


def repair() -> None:
    moviepy = find_spec('moviepy')
    if moviepy and PathFinder.find_spec(_MODULE, moviepy.submodule_search_locations):
        return
    stand_in = sys.modules[_MODULE] = ModuleType(_MODULE)
    vars(stand_in).update(ImageSequenceClip=ImageSequenceClip)
