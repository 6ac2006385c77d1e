"""A model's scores on labelled clips, as the summary and the report use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax


class Clip(NamedTuple):
    """A video, or the part of it from `start` to `end` in seconds."""

    video: str
    group: str | None = None
    start: float | None = None
    end: float | None = None

    @classmethod
    def of(cls, info: Mapping[str, Any]) -> Self:
        """Read a dataset's `data_info`, or a record of a dump."""
        video = info.get('video_path') or info.get('filename') or info.get('frame_dir') or ''
        return cls(str(video), info.get('group') or None, info.get('start'), info.get('end'))


@dataclass(frozen=True)
class Predictions:
    clips: Sequence[Clip]
    scores: np.ndarray
    """(clips, classes) probabilities."""
    targets: np.ndarray
    """(clips, classes), true where a clip has the class."""
    classes: Sequence[str]
    multi_label: bool

    @classmethod
    def of(
        cls, records: Sequence[Mapping[str, Any]], classes: Sequence[Any], *, multi_label: bool
    ) -> Self | None:
        """Read records with `pred_score` and `gt_label`. Return None if none has a label."""
        scores = np.array([record['pred_score'] for record in records], np.float32)
        targets = np.zeros(scores.shape, bool)
        for row, record in zip(targets, records, strict=True):
            label = np.ravel(record['gt_label']).astype(int)
            is_one_hot = len(label) == len(row) > 1 and label.max() <= 1
            row[label > 0 if is_one_hot else label[(label >= 0) & (label < len(row))]] = True
        if not targets.any():
            return None
        multi_label = multi_label or bool(targets.sum(1).max() > 1)
        if scores.min() < 0 or scores.max() > 1.001:  # logits, as average_clips='score' gives
            scores = expit(scores) if multi_label else softmax(scores, 1)
        count = scores.shape[1]
        names = classes if len(classes) == count else [f'class {k}' for k in range(count)]
        kept = np.flatnonzero(targets.any(1) | multi_label)
        clips = [Clip.of(records[number]) for number in kept.tolist()]
        return cls(clips, scores[kept], targets[kept], [*map(str, names)], multi_label)

    @property
    def predicted(self) -> np.ndarray:
        """(clips, classes), true where the model gives a clip the class."""
        if self.multi_label:
            return self.scores >= 0.5
        return self.scores.argmax(1)[:, None] == np.arange(len(self.classes))
