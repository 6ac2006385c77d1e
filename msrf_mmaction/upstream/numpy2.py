"""MMAction2 uses names that NumPy 2 removed, and integer arithmetic that it refuses."""

from typing import Any

import cv2
import numpy as np
from mmaction.datasets.transforms import ColorJitter

_SUCCESSORS = {'Inf': 'inf', 'NAN': 'nan', 'trapz': 'trapezoid', 'in1d': 'isin'}
_HUES = 180  # OpenCV stores half-degrees


def _turn_hue(img: np.ndarray, factor: float) -> np.ndarray:
    hsv: Any = cv2.cvtColor(img.clip(0, 255).astype(np.uint8), cv2.COLOR_RGB2HSV)
    turned = (np.arange(256) + int(factor * 255)) % _HUES
    hsv[..., 0] = turned[hsv[..., 0]]
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).astype(np.float32)


def repair() -> None:
    if np.lib.NumpyVersion(np.__version__) < '2.0.0':
        return
    for removed, successor in _SUCCESSORS.items():
        vars(np).setdefault(removed, getattr(np, successor))
    # The stock method adds a negative integer to uint8 hues.
    ColorJitter.adjust_hue = staticmethod(_turn_hue)
