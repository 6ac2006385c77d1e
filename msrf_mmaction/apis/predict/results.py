"""The records that `predict` yields."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Span(NamedTuple):
    """A window of a video: its frames from `start` up to, but not including, `stop`."""

    start: int
    stop: int
    seconds: tuple[float, float]
    """When the window starts and ends."""


class ClassScore(NamedTuple):
    label: str | int
    """The class's name, or its number if the model has no names."""
    score: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """The result for a video, or for the `span` of one."""

    video: str
    span: Span | None
    scores: np.ndarray
    top: tuple[ClassScore, ...]
    features: np.ndarray | None = None
    """The vector that the classifier read, if `predict` was asked for it."""

    @property
    def label(self) -> str | int:
        return self.top[0].label

    @property
    def score(self) -> float:
        return self.top[0].score

    def as_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {'video': self.video}
        if self.span:
            start, end = (round(time, 3) for time in self.span.seconds)
            record |= {'start': start, 'end': end, 'frames': [self.span.start, self.span.stop]}
        return record | self.top[0]._asdict() | {'top': [entry._asdict() for entry in self.top]}


@dataclass(frozen=True)
class Failure:
    """A video or folder that was skipped, or left unfinished. `error` gives its name and why."""

    video: str
    error: str
