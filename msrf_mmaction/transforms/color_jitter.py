"""A faster version of MMAction2's colour jitter, which works on bytes instead of floats."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from mmaction.datasets.transforms import ColorJitter
from mmaction.registry import TRANSFORMS

from ..upstream.keypoints import DRAWN
from .color_kernels import apply_affine, rotate_hue

_BRIGHTNESS, _CONTRAST, _SATURATION, _HUE = range(4)
_GREY = ColorJitter.rgb_to_grayscale(np.eye(3))  # the weights of red, green and blue


def colour_matrix(img: np.ndarray, steps: Iterable[tuple[int, float]]) -> np.ndarray:
    """Brightness, contrast and saturation are each affine, so they make one (3, 4) matrix."""
    matrix, offset = np.eye(3), np.zeros(3)
    for step, factor in steps:
        linear, constant = factor * np.eye(3), 0.0
        if step == _SATURATION:
            linear += (1 - factor) * _GREY
        elif step == _CONTRAST:
            constant = (1 - factor) * _GREY @ (matrix @ cv2.mean(img)[:3] + offset)
        matrix, offset = linear @ matrix, linear @ offset + constant
    return np.column_stack([matrix, offset]).astype(np.float32)


@TRANSFORMS.register_module()
class FastColorJitter(ColorJitter):
    """A faster `ColorJitter` with the same arguments, random draws and result, up to rounding.

    Needs and changes `imgs`.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        is_rgb8 = all(img.dtype == np.uint8 and img.shape[2:] == (3,) for img in results['imgs'])
        if not is_rgb8 or DRAWN in results:
            return super().transform(results)
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        factors = [np.random.uniform(*bounds) for bounds in ranges]
        steps = [(s, factors[s]) for s in self.fn_idx if factors[s] != (0 if s == _HUE else 1)]
        imgs = [img.copy() for img in results['imgs']]
        for is_hue, group in groupby(steps, key=lambda step: step[0] == _HUE):
            run = list(group)
            for img in imgs:
                if is_hue:
                    rotate_hue(img.reshape(-1), int(factors[_HUE] * 255))
                else:
                    apply_affine(img.reshape(-1), colour_matrix(img, run))
        results['imgs'] = imgs
        return results
