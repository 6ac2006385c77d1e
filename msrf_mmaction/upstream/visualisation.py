"""Repairs of Grad-CAM, and of the videos that MMAction2 writes through `moviepy.editor`."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

import numpy as np
from mmaction.utils import GradCAM

from ..video.writer import write_video
from .patching import Original, add_module, around

_MODULE = 'moviepy.editor'


@dataclass
class ImageSequenceClip:
    """The part of moviepy's class that MMAction2 calls."""

    frames: Sequence[np.ndarray]
    fps: float

    def write_videofile(self, path: str, **moviepy_options: Any) -> None:
        write_video(path, (np.asarray(frame, np.uint8) for frame in self.frames), self.fps)

    write_gif = write_videofile


def _with_gradients(explain: Original, self: Any, *args: Any, **kwargs: Any) -> Any:
    """Let gradients reach frozen layers during Grad-CAM."""
    frozen = [weight for weight in self.model.parameters() if not weight.requires_grad]
    for weight in frozen:
        weight.requires_grad = True
    try:
        return explain(self, *args, **kwargs)
    finally:
        for weight in frozen:
            weight.requires_grad, weight.grad = False, None


def repair() -> None:
    around(GradCAM, '__call__', _with_gradients)
    moviepy = find_spec('moviepy')
    if not (moviepy and PathFinder.find_spec(_MODULE, moviepy.submodule_search_locations)):
        purpose = 'Write videos with PyAV, because moviepy 2 removed this module.'
        add_module(_MODULE, purpose, ImageSequenceClip=ImageSequenceClip)
