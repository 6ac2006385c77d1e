"""Spotting label cells that hold times, several labels or none, so that they become no class."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from ..label_maps import class_key
from .cells import whole_number

_NUMBER = re.compile(r'(?<![\w.:])\d+(?:[.:]\d+)*s?(?!\w)')
_MISSING = re.compile(r'#?n/a|nan|#[a-z/0]+[!?]|[-?]+|-1')  # -1 is MMAction2's mark
_LIST = re.compile(r'[|;\t\n]|,\S|^[\[{].*[\]}]$|^\([\'"]')
_JOINER = re.compile(r'[,+/&]')  # class names hold these too


def _has_numbers(label: str) -> bool:
    """One whole number may be part of a name, as in '3 point shot'."""
    numbers = [] if whole_number(label) is not None else _NUMBER.findall(label)
    return len(numbers) > 1 or not all(number.isdecimal() for number in numbers)


def unclear_labels(labels: Collection[str], *, has_header: bool) -> Iterator[tuple[str, str]]:
    """Yield each label that may not be one class's name, and what else it may be."""
    classes = set(map(class_key, labels))
    parts = {key: {class_key(part) for part in _JOINER.split(key)} - {''} for key in classes}
    part_uses = Counter(part for split in parts.values() for part in split)
    # Without a header, 'talk' in 'jump talk' and 'walk talk' may be a label of its own.
    pairs = (key.rpartition(' ') for key in classes if not has_header)
    ending_uses = Counter(ending for start, _, ending in pairs if start in classes)
    for label in labels:
        key = class_key(label)
        words = [word for word in label.split() if word != 'and']
        start, _, ending = key.rpartition(' ')
        if _MISSING.fullmatch(key):
            yield label, 'a mark for a missing label'
        elif _has_numbers(label):
            yield label, 'times or several labels'
        elif (
            _LIST.search(label)
            or (len(parts[key]) > 1 and any(part_uses[part] > 1 for part in parts[key]))
            or (len(words) > 1 and classes.issuperset(map(class_key, words)))
            or (len(words) > 1 and start in classes and ending_uses[ending] > 1)
        ):
            yield label, 'several labels'
