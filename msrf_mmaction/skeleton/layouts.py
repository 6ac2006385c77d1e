"""Skeleton layouts: the joints, the limbs that connect them, and their colours."""

import colorsys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.errors import InputError

MAX_JOINTS = 1000

Pairs = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Layout:
    """A skeleton's joints, numbered from 0.

    Args:
        joints: The number of joints.
        limbs: The pairs of joints that a line connects.
        mirror: The (left, right) pairs of joints that swap when the image is flipped.
    """

    joints: int
    limbs: Pairs
    mirror: Pairs = ()

    def __post_init__(self) -> None:
        if not isinstance(self.joints, int) or not 0 < self.joints <= MAX_JOINTS:
            raise InputError(f'A layout has 1 to {MAX_JOINTS} joints, not {self.joints!r}.')
        for pair in (*self.limbs, *self.mirror):
            if np.shape(pair) != (2,) or not all(joint in range(self.joints) for joint in pair):
                raise InputError(f'{pair!r} is not a pair of joints from 0 to {self.joints - 1}.')
        if len({joint for pair in self.mirror for joint in pair}) != 2 * len(self.mirror):
            raise InputError(f"The layout's mirror names a joint twice: {self.mirror!r}.")

    def mirrored(self) -> list[int]:
        """Return the order of joints that swaps left and right."""
        order = list(range(self.joints))
        for left, right in self.mirror:
            order[left], order[right] = right, left
        return order

    def colours(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the RGB of each limb and of each joint. Trained models depend on these.

        Left and right share a colour, because TenCrop flips a drawing without swapping joints.
        """
        other = self.mirrored()
        kinds = [tuple(min(sorted((a, b)), sorted((other[a], other[b])))) for a, b in self.limbs]
        ranks = {kind: rank for rank, kind in enumerate(dict.fromkeys(kinds))}
        # Steps of the golden ratio keep neighbouring limbs far apart in hue.
        limbs = [colorsys.hsv_to_rgb(ranks[kind] * 0.618034 % 1, 1, 255) for kind in kinds]
        joints = np.full((self.joints, 3), 255, np.float32)
        for limb, colour in zip(self.limbs, limbs, strict=True):
            joints[[*limb, *(other[joint] for joint in limb)]] = colour
        return np.array(limbs, np.float32).reshape(-1, 3), joints


def _chains(*chains: Iterable[int]) -> list[tuple[int, int]]:
    """Return the limbs that connect each chain's joints in order."""
    return [limb for chain in chains for limb in pairwise(chain)]


def _neighbours(first: int, stop: int) -> list[tuple[int, int]]:
    """Pair up consecutive joints: (first, first + 1), (first + 2, first + 3) and so on."""
    return [(joint, joint + 1) for joint in range(first, stop, 2)]


COCO_BODY = _chains((5, 6), (11, 12), (5, 11), (6, 12), (5, 7, 9), (6, 8, 10))
COCO_BODY += _chains((11, 13, 15), (12, 14, 16))
COCO = Layout(17, COCO_BODY + _chains((0, 1, 3, 5), (0, 2, 4, 6)), _neighbours(1, 17))

# Of two layouts with as many joints, the more common comes first.
LAYOUTS = {
    'coco': COCO,
    'h36m': Layout(
        17,
        _chains((0, 1, 2, 3), (0, 4, 5, 6), (0, 7, 8, 9, 10), (8, 11, 12, 13), (8, 14, 15, 16)),
        [(joint, joint + 3) for joint in (1, 2, 3, 11, 12, 13)],
    ),
    'halpe26': Layout(
        26,
        COCO_BODY
        + _chains((3, 1, 0, 2, 4), (17, 18, 19), (20, 15, 22), (21, 16, 23), (15, 24), (16, 25)),
        _neighbours(1, 17) + _neighbours(20, 26),
    ),
    'openpose': Layout(
        18,
        _chains((1, 2, 3, 4), (1, 5, 6, 7), (1, 8, 9, 10), (1, 11, 12, 13))
        + _chains((1, 0, 14, 16), (0, 15, 17)),
        [(joint, joint + 3) for joint in (2, 3, 4, 8, 9, 10)] + _neighbours(14, 18),
    ),
    'openpose25': Layout(
        25,
        _chains((1, 2, 3, 4), (1, 5, 6, 7), (1, 8, 9, 10, 11, 22, 23), (8, 12, 13, 14, 19, 20))
        + _chains((1, 0, 15, 17), (0, 16, 18), (11, 24), (14, 21)),
        [(joint, joint + 3) for joint in (2, 3, 4, 9, 10, 11, 19, 20, 21)] + _neighbours(15, 19),
    ),
    'mediapipe': Layout(
        33,
        _chains((11, 12, 24, 23, 11), (11, 13, 15, 17, 19, 15, 21), (12, 14, 16, 18, 20, 16, 22))
        + _chains((23, 25, 27, 29, 31, 27), (24, 26, 28, 30, 32, 28))
        + _chains((0, 1, 2, 3, 7), (0, 4, 5, 6, 8), (9, 10)),
        [(joint, joint + 3) for joint in (1, 2, 3)] + _neighbours(7, 33),
    ),
    'nturgb+d': Layout(
        25,
        _chains((0, 1, 20, 2, 3), (20, 4, 5, 6, 7, 21), (20, 8, 9, 10, 11, 23), (7, 22), (11, 24))
        + _chains((0, 12, 13, 14, 15), (0, 16, 17, 18, 19)),
        [(joint, joint + 4) for joint in (4, 5, 6, 7, 12, 13, 14, 15)] + [(21, 23), (22, 24)],
    ),
}


def get_layout(layout: str | Mapping[str, Any] | Layout) -> Layout:
    """Look a layout up by name, or build it from the arguments of `Layout`."""
    if isinstance(layout, Layout):
        return layout
    if isinstance(layout, str) and layout in LAYOUTS:
        return LAYOUTS[layout]
    if isinstance(layout, Mapping) and set(layout) - {'mirror'} == {'joints', 'limbs'}:
        return Layout(**layout)
    raise InputError(
        f'layout must be one of {", ".join(LAYOUTS)}, or dict(joints=COUNT, limbs=PAIRS, '
        f'mirror=PAIRS), not {layout!r}.'
    )
