"""The cut detectors to compare. Each maps a video path to the first frame after each cut."""

from collections.abc import Callable
from functools import partial

import scenedetect

from msrf_mmaction.shots import find_cuts


def _pyscenedetect(detector: type, path: str) -> list[int]:
    return [start.frame_num for start, _ in scenedetect.detect(path, detector())[1:]]


DETECTORS: dict[str, Callable[[str], list[int]]] = {
    'ours': find_cuts,
    'adaptive': partial(_pyscenedetect, scenedetect.AdaptiveDetector),
    'content': partial(_pyscenedetect, scenedetect.ContentDetector),
}
