"""Keeping left and right apart, for classes that a mirror would turn into each other."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_WORD = re.compile(r'[A-Z]?[a-z]+|[A-Z]+(?![a-z])')  # also within SwipeLeft
_DIRECTION = re.compile(r'(left|right)(wards?|hand(ed)?)?|(anti|counter)?clockwise|c?cw')


def names_a_direction(classes: Iterable[str]) -> bool:
    words = (word.lower() for name in classes for word in _WORD.findall(name))
    return any(map(_DIRECTION.fullmatch, words))


def without_mirroring(pipeline: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    # Five of the ten crops are mirrored, and stock MMAction2 has no step for the other five alone.
    return [
        {**step, 'type': 'CenterCrop'} if step['type'] == 'TenCrop' else step
        for step in pipeline
        if step['type'] != 'Flip'
    ]
