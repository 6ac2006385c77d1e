"""Detecting label cells that are not one class name: several labels, times, or a missing label."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from ..label_maps import class_key
from .cells import whole_number

_NUMBER = re.compile(r'(?<![\w.:])\d+(?:[.:]\d+)*s?(?!\w)')
_MISSING = re.compile(r'#?n/a|nan|#[a-z/0]+[!?]|[-?]+|-1')  # -1 is MMAction2's mark
_LIST = re.compile(r'[|;\t\n]|,\S|^[\[{].*[\]}]$|^\([\'"]')
_BAR = re.compile(r'[|;\t\n]')
_BRACKETED = re.compile(r'\[([^][]*)\]')
_JOINER = re.compile(r'[,+/&]')  # these also occur in real class names


def _has_numbers(label: str) -> bool:
    """Whether it has more than a single whole number, which a name like '3 point shot' may have."""
    numbers = [] if whole_number(label) is not None else _NUMBER.findall(label)
    return len(numbers) > 1 or not all(number.isdecimal() for number in numbers)


def _with_a_further_column(counts: Mapping[str, int], are_bare: bool) -> set[str]:
    """Return the labels, such as 'walk ann', whose words the other rows show to be two columns."""
    words = {label: label.casefold().split() for label in counts}
    phrases = {tuple(split) for split in words.values() if len(split) > 1}
    classes = set(map(class_key, counts))
    firsts, lasts = (Counter(phrase[end] for phrase in phrases) for end in (0, -1))
    # Most labels combine words that recur, as in 'walk ann', 'walk bob' and 'jump ann'.
    combined = {phrase for phrase in phrases if firsts[phrase[0]] > 1 or lasts[phrase[-1]] > 1}
    are_combinations = are_bare and len(firsts) > 1 and len(combined) > len(classes) / 2
    return {
        label
        for label, split in words.items()
        if (are_combinations and tuple(split) in combined)
        or (
            any(class_key(' '.join(split[:end])) in classes for end in range(1, len(split)))
            and ((are_bare and counts[label] == 1) or lasts[split[-1]] > 1)
        )
    }


def joined_labels(labels: Collection[str]) -> dict[str, list[str]]:
    """Return the parts of each label that is clearly several, as `jump|talk` and `0 1` are."""
    numbers = {label: re.findall(r'[^\s;,|[\]]+', label) for label in labels}
    if all(words and all(map(str.isdecimal, words)) for words in numbers.values()):
        return {label: words for label, words in numbers.items() if words != [label]}
    parts = {}
    for label in labels:
        inner = match[1] if (match := _BRACKETED.fullmatch(label)) else label
        separator = _BAR if _BAR.search(inner) else re.compile('[,+]')
        pieces = (piece.strip(' \'"') for piece in separator.split(inner))
        parts[label] = [piece for piece in pieces if piece]
    uses = Counter(key for split in set(map(_keys, parts.values())) for key in split)

    def is_joined(label: str, split: list[str]) -> bool:
        if _BAR.search(label) or _BRACKETED.fullmatch(label):
            return bool(split)
        # Commas and plus signs occur in class names too, so the parts must be used elsewhere.
        is_used = all if re.search(r', |\+', label) else any
        return len(split) > 1 and is_used(uses[key] > 1 for key in _keys(split))

    return {label: split for label, split in parts.items() if is_joined(label, split)}


def _keys(labels: list[str]) -> frozenset[str]:
    return frozenset(map(class_key, labels))


def unclear_labels(
    labels: Mapping[str, int], *, has_header: bool, are_bare: bool
) -> Iterator[tuple[str, str]]:
    """Yield each unclear label, and what it may be instead of a class name.

    Args:
        labels: The number of rows with each label.
        are_bare: Whether only spaces, without quotes, separate the labels from other cells.
    """
    classes = set(map(class_key, labels))
    parts = {key: {class_key(part) for part in _JOINER.split(key)} - {''} for key in classes}
    part_uses = Counter(part for split in parts.values() for part in split)
    two_columns = _with_a_further_column(labels, are_bare) if are_bare or not has_header else set()
    for label in labels:
        key = class_key(label)
        words = [word for word in label.split() if word != 'and']
        if _MISSING.fullmatch(key):
            yield label, 'a mark for a missing label'
        elif _has_numbers(label):
            yield label, 'times or several labels'
        elif (
            _LIST.search(label)
            or (len(parts[key]) > 1 and any(part_uses[part] > 1 for part in parts[key]))
            or (len(words) > 1 and classes.issuperset(map(class_key, words)))
        ):
            yield label, 'several labels'
        elif label in two_columns:
            yield label, 'several labels, or a label and a further column'
