"""Comparing the test dumps of one or two models: accuracy, gains by class, and confusions."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...annotations.label_maps import read_label_map
from ...core.errors import InputError
from ...core.figures import short_names
from ...core.files import PathLike
from .checks import check_distinct_splits, check_same_classes, check_same_videos
from .dumps import Dump, read_dump

METRICS = ('top-1', 'top-5', 'class mean')


@dataclass(frozen=True)
class Results:
    """One model's scores. Accuracies are in percent."""

    name: str
    by_split: np.ndarray
    """A row for each split, and a column for each of `METRICS`."""
    by_class: np.ndarray
    """Top-1, as the mean over the splits that test the class; NaN if none does."""
    confusion: Counter[tuple[int, int]]
    """The number of videos for each (true, predicted) pair of classes, over all splits."""

    @property
    def mean(self) -> np.ndarray:
        return self.by_split.mean(0)

    def mistakes(self) -> list[tuple[tuple[int, int], int]]:
        """Return the off-diagonal entries of the confusion matrix, the most frequent first."""
        wrong = [(pair, count) for pair, count in self.confusion.items() if pair[0] != pair[1]]
        return sorted(wrong, key=lambda entry: (-entry[1], entry[0]))


@dataclass(frozen=True)
class Comparison:
    models: tuple[Results, ...]
    """One model, or a baseline and a model."""
    classes: tuple[str, ...]
    videos: np.ndarray
    """The number of test videos of each class, over all splits."""
    notes: tuple[str, ...]

    @property
    def gains(self) -> np.ndarray:
        """For each class, the last model's top-1 minus the first model's, in percentage points."""
        return (self.models[-1].by_class - self.models[0].by_class).round(9)

    def changed_most(self, top: int) -> list[int]:
        """Return the `top` classes that gain most, then a quarter as many that lose most.

        With a single model, return its `top` weakest classes.
        """
        tested = np.flatnonzero(self.videos)
        if len(self.models) == 1:
            return sorted(tested.tolist(), key=lambda c: self.models[0].by_class[c])[:top]
        order = tested[np.argsort(-self.gains[tested], kind='stable')].tolist()
        return order[:top] + order[top:][-max(1, top // 4) :]


def compare(
    *models: PathLike | Sequence[PathLike],
    names: Sequence[str] | None = None,
    label_map: PathLike | None = None,
) -> Comparison:
    """Score one model, or a baseline and a model. Each is a dump, or a dump for each split.

    Args:
        names: The names of the models. By default they are named after their files.
        label_map: A file of class names, for dumps that have none.
    """
    if not 1 <= len(models) <= 2:
        raise InputError(
            f'Give one model or two, not {len(models)}. The dumps of one model on several splits '
            'go after --splits.'
        )
    paths = [[Path(m)] if isinstance(m, str | os.PathLike) else [*map(Path, m)] for m in models]
    if not paths[0] or len(paths[0]) != len(paths[-1]):
        counts = ' and '.join(str(len(splits)) for splits in paths)
        raise InputError(f'Each model needs one dump for each split, not {counts}.')
    if names and len(names) != len(models):
        raise InputError(f'{len(models)} names are needed, one for each model, not {len(names)}.')

    dumps = [[read_dump(path) for path in splits] for splits in paths]
    all_dumps = [dump for splits in dumps for dump in splits]
    check_same_classes(all_dumps)
    for splits in dumps:
        check_distinct_splits(splits)
    pairs = zip(*dumps, strict=True) if len(dumps) == 2 else ()
    notes = tuple(note for pair in pairs for note in check_same_videos(*pair))
    classes = _class_names(all_dumps, label_map)
    labels = np.concatenate([dump.labels for dump in dumps[0]])
    names = names or short_names([_common_prefix(splits) for splits in paths])
    videos = np.bincount(labels, minlength=len(classes))
    return Comparison(tuple(map(_results, names, dumps)), classes, videos, notes)


def _common_prefix(splits: Sequence[Path]) -> str:
    """Return the common prefix of the paths: 'msrf' for msrf_1.pkl and msrf_2.pkl."""
    start = os.path.commonprefix([str(path.absolute()) for path in splits])  # noqa: RUF071
    return start.rstrip('_- /')


def _class_names(dumps: Sequence[Dump], label_map: PathLike | None) -> tuple[str, ...]:
    count = dumps[0].num_classes
    stored = next((dump.classes for dump in dumps if dump.classes), ())
    if label_map is None:
        return stored or tuple(f'class {number}' for number in range(count))
    names = tuple(read_label_map(label_map, stored).values())
    if len(names) != count:
        raise InputError(f'{label_map} names {len(names)} classes; {dumps[0].path} has {count}.')
    return names


def _results(name: str, splits: Sequence[Dump]) -> Results:
    count = splits[0].num_classes
    rows, total, times_tested = [], np.zeros(count), np.zeros(count)
    confusion: Counter[tuple[int, int]] = Counter()
    for dump in splits:
        hits = dump.ranked == dump.labels[:, None]
        videos = np.bincount(dump.labels, minlength=count)
        by_class = np.bincount(dump.labels, hits[:, 0], count) / np.maximum(videos, 1)
        rows.append([hits[:, 0].mean(), hits.any(1).mean(), by_class[videos > 0].mean()])
        total += by_class
        times_tested += videos > 0
        confusion.update(zip(dump.labels.tolist(), dump.ranked[:, 0].tolist(), strict=True))
    with np.errstate(invalid='ignore'):
        return Results(name, 100 * np.array(rows), 100 * total / times_tested, confusion)
