"""MMAction2's colour jitter, in a few passes over bytes instead of many over floats."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from mmaction.datasets.transforms import ColorJitter
from mmaction.registry import TRANSFORMS

_BRIGHTNESS, _CONTRAST, _SATURATION, _HUE = range(4)
_GREY = ColorJitter.rgb_to_grayscale(np.eye(3))  # the weights of red, green and blue
_HUES = 180  # OpenCV stores half-degrees
_TRUNCATE = -0.499  # added before OpenCV rounds, since the stock step truncates


def mix_colours(img: np.ndarray, steps: Iterable[tuple[int, float]]) -> np.ndarray:
    """Apply brightness, contrast and saturation. Each is affine, so they make one matrix."""
    matrix, offset = np.eye(3), np.zeros(3)
    for step, factor in steps:
        linear, constant = factor * np.eye(3), 0.0
        if step == _SATURATION:
            linear += (1 - factor) * _GREY
        elif step == _CONTRAST:
            constant = (1 - factor) * _GREY @ (matrix @ cv2.mean(img)[:3] + offset)
        matrix, offset = linear @ matrix, linear @ offset + constant
    return cv2.transform(img, np.column_stack([matrix, offset + _TRUNCATE]))


def turn_hue(img: np.ndarray, factor: float) -> np.ndarray:
    hsv = cv2.cvtColor(img, cv2.COLOR_RGB2HSV)
    turned = ((np.arange(256) + int(factor * 255)) % _HUES).astype(np.uint8)
    cv2.insertChannel(cv2.LUT(cv2.extractChannel(hsv, 0), turned), hsv, 0)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


@TRANSFORMS.register_module()
class FastColorJitter(ColorJitter):
    """`ColorJitter`, with its arguments, its random draws and, up to rounding, its result.

    Needs and changes `imgs`.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if any(img.dtype != np.uint8 or img.shape[2:] != (3,) for img in results['imgs']):
            return super().transform(results)
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        factors = [np.random.uniform(*bounds) for bounds in ranges]
        steps = [(s, factors[s]) for s in self.fn_idx if factors[s] != (0 if s == _HUE else 1)]
        imgs = list(results['imgs'])
        for is_hue, group in groupby(steps, key=lambda step: step[0] == _HUE):
            run = list(group)
            imgs = [turn_hue(i, factors[_HUE]) if is_hue else mix_colours(i, run) for i in imgs]
        results['imgs'] = imgs if steps else [img.copy() for img in imgs]
        return results
