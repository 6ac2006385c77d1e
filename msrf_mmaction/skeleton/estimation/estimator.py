"""The interfaces of the pose back ends, and the estimator that is built from them.

Frames are (H, W, 3) uint8 RGB. A frame's people are a (people, joints, 3) array of x, y and
score, the best-scoring person first, in pixels whose centres have integer coordinates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import cv2
import numpy as np

Item = TypeVar('Item')

PERSON = 0  # the class index of people, in COCO and in person-only detectors
# A model is tried on these as it loads, so that a wrong file fails before any video is read.
TRIAL_FRAME, TRIAL_BOX = np.zeros((64, 64, 3), np.uint8), np.array([0, 0, 64, 64])


class Model(Protocol):
    digest: str
    """A hash of the weights and of the settings that affect the model's output."""


class Detector(Model, Protocol):
    def boxes(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        """Return each frame's people as rows of left, top, right, bottom, the best first."""


class TopDownModel(Model, Protocol):
    joints: int

    def poses(self, frames: Sequence[np.ndarray], boxes: Sequence[np.ndarray]) -> np.ndarray:
        """Return one pose for each pair of a frame and a box."""


class PeopleModel(Model, Protocol):
    joints: int

    def people(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        """Return each frame's people."""


def to_bgr(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def indices_above(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Return the indices of the scores above `threshold`, the highest first."""
    order = np.argsort(-scores, kind='stable')
    return order[scores[order] > threshold]


def split_by_frame(people: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    return np.split(people, np.cumsum(counts))[:-1]


class TopDown:
    """Runs a pose model on every box that a detector finds. No box means nobody."""

    def __init__(
        self, detector: Detector, model: TopDownModel, *, batch_size: int, max_people: int | None
    ) -> None:
        self._detector, self._model = detector, model
        self._batch_size, self._max_people = batch_size, max_people
        self.joints = model.joints
        self.digest = f'{detector.digest} {model.digest}'

    def people(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        found = [
            boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)][: self._max_people]
            for boxes in self._detector.boxes(frames, threshold)
        ]
        crops = [(frame, box) for frame, boxes in zip(frames, found, strict=True) for box in boxes]
        poses = [np.zeros((0, self.joints, 3), np.float32)]
        for batch in batches(crops, self._batch_size):
            poses.append(self._model.poses(*zip(*batch, strict=True)))
        return split_by_frame(np.concatenate(poses), [len(boxes) for boxes in found])


def _cleaned(people: np.ndarray) -> np.ndarray:
    """Match MMAction2's files: scores are at most 1, and a missing joint is all zeros."""
    present = np.isfinite(people).all(axis=-1) & (people[..., 2] > 0)
    people = np.where(present[..., None], people, 0).astype(np.float32)
    people[..., 2] = people[..., 2].clip(max=1)
    return people[present.any(axis=1)]


@dataclass(frozen=True)
class Estimator:
    """A model with its settings. Call it with frames of one size to get each frame's people."""

    model: PeopleModel
    threshold: float
    max_people: int | None
    batch_size: int

    @property
    def identity(self) -> str:
        """Equal for estimators that give the same results."""
        return f'{self.model.digest} threshold={self.threshold} max_people={self.max_people}'

    def __call__(self, frames: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [
            _cleaned(people)[: self.max_people]
            for batch in batches(frames, self.batch_size)
            for people in self.model.people(batch, self.threshold)
        ]
