"""MMAction2 uses names that NumPy 2 removed, and integer arithmetic that it refuses."""

from typing import Any

import cv2
import numpy as np
from mmaction.datasets.transforms import ColorJitter
from mmaction.evaluation.functional import multisports_utils

_HUES = 180  # OpenCV stores half-degrees


def _turn_hue(img: np.ndarray, factor: float) -> np.ndarray:
    hsv: Any = cv2.cvtColor(img.clip(0, 255).astype(np.uint8), cv2.COLOR_RGB2HSV)
    turned = (np.arange(256) + int(factor * 255)) % _HUES
    hsv[..., 0] = turned[hsv[..., 0]]
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).astype(np.float32)


def _in1d(ar1: Any, ar2: Any, *args: Any, **kwargs: Any) -> np.ndarray:
    return np.isin(ar1, ar2, *args, **kwargs).ravel()


def _tube_iou(
    b1: np.ndarray, b2: np.ndarray, spatialonly: bool = False, temporalonly: bool = False
) -> float:
    """The overlap of two tubes, whose rows are a frame number and a box."""
    earliest, start = sorted((b1[0, 0], b2[0, 0]))
    end, latest = sorted((b1[-1, 0], b2[-1, 0]))
    if end < start:
        return 0.0
    in_time = 1.0 if spatialonly and not temporalonly else (end - start) / (latest - earliest)
    if temporalonly:
        return in_time
    shared = (tube[(start <= tube[:, 0]) & (tube[:, 0] <= end)] for tube in (b1, b2))
    return in_time * multisports_utils.iou3d_voc(*shared)


def repair() -> None:
    if np.lib.NumpyVersion(np.__version__) < '2.0.0':
        return
    removed = {'Inf': np.inf, 'NAN': np.nan, 'trapz': np.trapezoid, 'in1d': _in1d}
    for name, successor in removed.items():
        vars(np).setdefault(name, successor)
    # The stock method adds a negative integer to uint8 hues.
    ColorJitter.adjust_hue = staticmethod(_turn_hue)
    # The stock function converts one-element arrays to integers.
    multisports_utils.iou3dt_voc = _tube_iou
