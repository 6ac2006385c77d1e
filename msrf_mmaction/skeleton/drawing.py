"""Drawing anti-aliased limbs and joints on a black canvas."""

import math

import numpy as np

from ..core.compiling import cached_njit
from .geometry import usable
from .layouts import Layout

_JOINT_SIZE = 1.5  # in line widths

_kernel = cached_njit(error_model='numpy')


@_kernel
def _draw_line(
    canvas: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    radius: float,
    colour: np.ndarray,
    brightness: float,
) -> None:
    """Colour the pixels within `radius` of a segment, fading over one pixel at the edge."""
    height, width = canvas.shape[:2]
    x0, y0 = np.float64(start[0]), np.float64(start[1])
    dx, dy = end[0] - x0, end[1] - y0
    reach = radius + 0.5
    inverse_length = 1 / max(dx * dx + dy * dy, 1e-12)
    red, green, blue = colour[0] * brightness, colour[1] * brightness, colour[2] * brightness
    top, bottom = math.ceil(y0 + min(dy, 0) - reach), math.floor(y0 + max(dy, 0) + reach)
    for y in range(max(top, 0), min(bottom + 1, height)):
        # Visit only the part of the segment near this row, not its whole bounding box.
        first, last = 0.0, 1.0
        if abs(dy) > 1e-6:
            first = min(max((y - reach - y0) / dy, 0.0), 1.0)
            last = min(max((y + reach - y0) / dy, 0.0), 1.0)
        left = math.ceil(x0 + min(first * dx, last * dx) - reach)
        right = math.floor(x0 + max(first * dx, last * dx) + reach)
        for x in range(max(left, 0), min(right + 1, width)):
            along = min(max(((x - x0) * dx + (y - y0) * dy) * inverse_length, 0.0), 1.0)
            distance = math.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2)
            cover = min(max(reach - distance, 0.0), 1.0)
            # Keep the brightest value, so that the order of drawing does not matter.
            canvas[y, x, 0] = max(canvas[y, x, 0], int(red * cover + 0.5))
            canvas[y, x, 1] = max(canvas[y, x, 1], int(green * cover + 0.5))
            canvas[y, x, 2] = max(canvas[y, x, 2], int(blue * cover + 0.5))


@_kernel
def _draw(
    canvases: np.ndarray,
    keypoints: np.ndarray,
    scores: np.ndarray,
    ends: np.ndarray,
    radii: np.ndarray,
    colours: np.ndarray,
) -> None:
    for frame in range(len(canvases)):
        for person in range(len(keypoints)):
            joints, score = keypoints[person, frame], scores[person, frame]
            for i in range(len(ends)):
                a, b = ends[i, 0], ends[i, 1]
                weaker = min(score[a], score[b])
                if weaker > 0:
                    _draw_line(canvases[frame], joints[a], joints[b], radii[i], colours[i], weaker)


class Pen:
    """Draws one layout with lines `thickness` pixels wide."""

    def __init__(self, layout: Layout, thickness: float) -> None:
        dots = [(joint, joint) for joint in range(layout.joints)]
        sizes = [1] * len(layout.limbs) + [_JOINT_SIZE] * layout.joints
        self._ends = np.array([*layout.limbs, *dots], np.int64)
        self._radii = np.array(sizes) * thickness / 2
        self._colours = np.concatenate(layout.colours())
        self._joints = layout.joints

    def draw(self, keypoints: np.ndarray, scores: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Turn (people, T, joints, 2) and their scores into (T, *shape, 3) uint8.

        A joint is as bright as its score, and a limb as its weaker end.
        """
        if scores.shape[2:] != (self._joints,) or keypoints.shape != (*scores.shape, 2):
            raise ValueError(f'{keypoints.shape} and {scores.shape} are not {self._joints} joints.')
        keypoints, scores = map(np.ascontiguousarray, usable(keypoints, scores))
        canvases = np.zeros((keypoints.shape[1], *shape, 3), np.uint8)
        _draw(canvases, keypoints, np.minimum(scores, 1), self._ends, self._radii, self._colours)
        return canvases
