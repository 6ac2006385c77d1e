"""Checking that test dumps can be compared with each other."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ...annotations.label_maps import class_key
from ...core.errors import InputError
from .dumps import Dump


def check_same_classes(dumps: Sequence[Dump]) -> None:
    for one, other in combinations(dumps, 2):
        if one.num_classes != other.num_classes:
            raise InputError(
                f'{one.path} has {one.num_classes} classes, but {other.path} has '
                f'{other.num_classes}.'
            )
        for number, names in enumerate(zip(one.classes, other.classes, strict=False)):
            if class_key(names[0]) != class_key(names[1]):
                raise InputError(
                    f'Class {number} is {names[0]!r} in {one.path}, but {names[1]!r} in '
                    f'{other.path}.'
                )


def _folder_and_videos(dump: Dump) -> tuple[str, list[tuple[str, int]]]:
    """Return the videos' common folder, and each video's name relative to it with its label.

    Suffixes are dropped, so that repacked copies and folders of frames count as the same videos.
    """
    start = os.path.commonprefix(dump.videos).rfind('/') + 1  # noqa: RUF071
    names = (os.path.splitext(video[start:])[0] for video in dump.videos)
    return dump.videos[0][:start], list(zip(names, dump.labels.tolist(), strict=True))


def check_same_videos(one: Dump, other: Dump) -> Iterator[str]:
    """Raise if the dumps test different videos. Yield a note for each harmless difference."""
    both = f'{one.path} and {other.path}'
    advice = 'Test both models on one list. For the splits of one model, use --splits.'
    if not (one.videos and other.videos):
        if not np.array_equal(one.labels, other.labels):
            raise InputError(f'{both} have different videos or different orders. {advice}')
        yield (
            f'{(other if one.videos else one).path} does not name its videos, so only the labels '
            f'of {both} were checked to agree. `msrf test --dump` records the names.'
        )
        return
    (folder, videos), (other_folder, others) = _folder_and_videos(one), _folder_and_videos(other)
    for dump, here, there in ((one, videos, others), (other, others, videos)):
        if extra := Counter(here) - Counter(there):
            name, label = next(iter(extra))
            raise InputError(
                f'{both} have different videos: {extra.total():,} are only in {dump.path}, such '
                f'as {name!r} with the label {label}. {advice}'
            )
    if os.path.normpath(folder) != os.path.normpath(other_folder):
        yield f'{both} read {folder!r} and {other_folder!r}; videos were matched by name.'
    if videos != others:
        yield f'{both} list the same videos in different orders, which affects no score.'


def check_distinct_splits(splits: Sequence[Dump]) -> None:
    for one, other in combinations(splits, 2):
        if one.videos and other.videos:
            is_same = sorted(one.videos) == sorted(other.videos)
        else:
            is_same = one.path.read_bytes() == other.path.read_bytes()
        if is_same:
            raise InputError(
                f'{one.path} and {other.path} have the same videos, so they are not two splits. '
                'Test each with its own --cfg-options split=N.'
            )
