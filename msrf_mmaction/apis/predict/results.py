"""What prediction yields."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..trained import Trained


class Span(NamedTuple):
    """A window: the frames from `start` to just before `stop`."""

    start: int
    stop: int
    seconds: tuple[float, float]
    """When the window starts and ends."""


class Guess(NamedTuple):
    label: str | int
    """The class's name, or its number if the model has no names."""
    score: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """The result for a video, or for the `span` of one."""

    video: str
    span: Span | None
    scores: np.ndarray
    top: tuple[Guess, ...]

    @classmethod
    def of(
        cls, trained: Trained, video: str, span: Span | None, scores: np.ndarray, top: int
    ) -> 'Prediction':
        guesses = (
            Guess(trained.classes[index] if trained.has_names else index, float(scores[index]))
            for index in np.argsort(-scores, kind='stable')[:top].tolist()
        )
        return cls(video, span, scores, tuple(guesses))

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
        return record | self.top[0]._asdict() | {'top': [guess._asdict() for guess in self.top]}


@dataclass(frozen=True)
class Failure:
    """A video or folder that was skipped, or left unfinished. `error` names it."""

    video: str
    error: str
