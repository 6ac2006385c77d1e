"""Whether dumps belong together. Each check raises, or yields what the reader should know."""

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
        for number, names in enumerate(zip(one.classes or (), other.classes or (), strict=False)):
            if class_key(names[0]) != class_key(names[1]):
                raise InputError(
                    f'Class {number} is {names[0]!r} in {one.path}, but {names[1]!r} in '
                    f'{other.path}.'
                )


def _listed(dump: Dump) -> tuple[str, list[tuple[str, int]]]:
    """The videos' common folder, and each one's name below it with its label.

    The suffix is left out: repacked copies and folders of frames are the same videos.
    """
    assert dump.videos
    start = os.path.commonprefix(dump.videos).rfind('/') + 1  # noqa: RUF071
    names = (os.path.splitext(video[start:])[0] for video in dump.videos)
    return dump.videos[0][:start], list(zip(names, dump.labels.tolist(), strict=True))


def check_same_videos(one: Dump, other: Dump) -> Iterator[str]:
    both = f'{one.path} and {other.path}'
    advice = 'Test both models on one list. For the splits of one model, use --splits.'
    if not (one.videos and other.videos):
        if not np.array_equal(one.labels, other.labels):
            raise InputError(f'{both} are of different videos, or in different orders. {advice}')
        yield (
            f'{(other if one.videos else one).path} does not name its videos, so only the labels '
            f'of {both} were checked to agree. `msrf test --dump` records the names.'
        )
        return
    (folder, videos), (other_folder, others) = _listed(one), _listed(other)
    for dump, here, there in ((one, videos, others), (other, others, videos)):
        if extra := Counter(here) - Counter(there):
            name, label = next(iter(extra))
            raise InputError(
                f'{both} are of different videos: {extra.total():,} are only in {dump.path}, such '
                f'as {name!r} with the label {label}. {advice}'
            )
    if os.path.normpath(folder) != os.path.normpath(other_folder):
        yield f'{both} read {folder!r} and {other_folder!r}; like-named videos count as the same.'
    if videos != others:
        yield f'{both} list the same videos in different orders, which changes no figure.'


def check_distinct_splits(splits: Sequence[Dump]) -> None:
    for one, other in combinations(splits, 2):
        if one.videos and other.videos:
            is_same = sorted(one.videos) == sorted(other.videos)
        else:
            is_same = one.path.read_bytes() == other.path.read_bytes()
        if is_same:
            raise InputError(
                f'{one.path} and {other.path} are of the same videos, so they are not two splits. '
                'Test each with its own --cfg-options split=N.'
            )
