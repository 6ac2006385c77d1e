"""Makes MMAction2 run under NumPy 2, which removed some names and made conversions stricter."""

from typing import Any

import cv2
import numpy as np
from mmaction.datasets.transforms import ColorJitter
from mmaction.evaluation.functional import multisports_utils

from .patching import patch

_HUES = 180  # OpenCV stores half-degrees


def _adjust_hue(img: np.ndarray, factor: float) -> np.ndarray:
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
        if name not in vars(np):
            patch(np, name, successor, 'Restore a name that MMAction2 uses and NumPy 2 removed.')
    patch(ColorJitter, 'adjust_hue', staticmethod(_adjust_hue), 'Avoid a uint8 overflow error.')
    patch(multisports_utils, 'iou3dt_voc', _tube_iou, 'Avoid converting arrays to integers.')
