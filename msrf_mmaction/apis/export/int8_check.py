"""The user's videos for an int8 export, and comparing that export with float32 on them."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from ...annotations.label_maps import class_key
from ...core.errors import InputError
from ...core.files import PathLike
from ...runtime.standalone import Network
from ...runtime.video_model import Skeletons
from ..predict import find_videos
from ..trained import Trained
from .graph import Inputs, as_arrays, model_inputs

Item = TypeVar('Item')

_MIN_VIDEOS, _CALIBRATION_VIDEOS, _MAX_VIDEOS = 8, 32, 300
_MAX_SCORE_CHANGE = 0.1
_MAX_ACCURACY_LOSS = 0.01
_MAX_CHANGED_ANSWERS = 0.05  # without labels, some changes are for the better


class Int8Report(NamedTuple):
    videos: int
    changed: int
    """How many videos get another top class."""
    score_change: float
    """The mean over the videos of the largest change in a probability."""
    accuracy: tuple[float, float] | None
    """The top-1 accuracy of float32 and of int8, if folders give the videos' classes."""
    speedup: float

    def __str__(self) -> str:
        text = (
            f'On one view of each of {self.videos} videos, int8 is {self.speedup:.1f} times as '
            f'fast as float32.\nIt changes the top class of {self.changed}, and a score by '
            f'{self.score_change:.3f} on average.'
        )
        if self.accuracy:
            return text + ' Top-1 accuracy goes from {:.1%} to {:.1%}.'.format(*self.accuracy)
        return text


def _evenly(items: Sequence[Item], count: int) -> list[Item]:
    """Sorted paths are grouped by class, so this takes some of every class."""
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def is_clearly_worse(before: np.ndarray, after: np.ndarray, labels: np.ndarray | None) -> bool:
    """Compare (videos, classes) probabilities. A loss counts only if chance does not explain it."""
    truth = before.argmax(1) if labels is None else labels
    was_right, is_right = before.argmax(1) == truth, after.argmax(1) == truth
    lost, gained = np.sum(was_right & ~is_right), np.sum(is_right & ~was_right)
    allowed = len(truth) * (_MAX_CHANGED_ANSWERS if labels is None else _MAX_ACCURACY_LOSS)
    loses_answers = lost - gained > max(allowed, 2 * np.sqrt(lost + gained))
    return bool(loses_answers or not _score_change(before, after) <= _MAX_SCORE_CHANGE)


def _score_change(before: np.ndarray, after: np.ndarray) -> float:
    return float(np.abs(after - before).max(1).mean())


class Samples:
    """Gives the middle view of each video, without keeping any in memory."""

    def __init__(
        self, trained: Trained, sources: PathLike | Sequence[PathLike], skeletons: Skeletons
    ) -> None:
        videos, failures = find_videos(sources)
        if failures:
            raise InputError(failures[0].error)
        if len(videos) < _MIN_VIDEOS:
            raise InputError(f'--int8 needs at least {_MIN_VIDEOS} videos, not {len(videos)}.')
        self.videos = _evenly(videos, _MAX_VIDEOS)
        trained.check_skeletons(self.videos, skeletons)
        self._trained, self._skeletons = trained.with_views(1), skeletons

    def _views(self, videos: Sequence[str]) -> Iterator[Inputs]:
        for video in tqdm(videos, unit=' videos', leave=False, disable=None):
            yield model_inputs(self._trained, self._trained.prepare(video, self._skeletons))

    def _labels(self) -> np.ndarray | None:
        numbers = {class_key(name): number for number, name in enumerate(self._trained.classes)}
        labels = [numbers.get(class_key(Path(video).parent.name)) for video in self.videos]
        return None if None in labels or self._trained.is_multi_label else np.array(labels)

    def for_calibration(self) -> Iterator[Inputs]:
        return self._views(_evenly(self.videos, _CALIBRATION_VIDEOS))

    def compare(self, float32: Network, int8: Network) -> Int8Report:
        """Measure what int8 changes, and raise if it is clearly worse."""
        rows, seconds = [], []
        for view in map(as_arrays, self._views(self.videos)):
            for network in (float32, int8):
                start = time.perf_counter()
                rows.append(network.final_scores(network.session.run(['scores'], view)[0][0]))
                seconds.append(time.perf_counter() - start)
        scores = np.array(rows)
        if float32.metadata['output'] == 'logits' and float32.metadata['after_mean'] == 'none':
            scores = softmax(scores, 1)
        before, after, labels = scores[::2], scores[1::2], self._labels()
        first, second = before.argmax(1), after.argmax(1)
        report = Int8Report(
            len(self.videos),
            int(np.sum(first != second)),
            _score_change(before, after),
            None if labels is None else (np.mean(first == labels), np.mean(second == labels)),
            float(np.median(seconds[::2]) / np.median(seconds[1::2])),
        )
        if is_clearly_worse(before, after, labels):
            raise InputError(f'The int8 model is clearly worse, so nothing was written.\n{report}')
        return report
