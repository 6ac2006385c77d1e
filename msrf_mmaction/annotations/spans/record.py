"""The one record into which every format with times is read."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...core.errors import InputError

FrameTimes = Callable[[str], Sequence[float]]
"""Takes a video's name as the annotations give it. Returns the time in seconds at which each of
its frames starts, and then the time at which the video ends. Returns nothing for a missing video.
"""


class Span(NamedTuple):
    """A label on a part of a video. Without times, it describes the whole video."""

    where: str  # the file and the place in it, such as 'events.csv, line 3'
    video: str  # as the annotations name it; `VideoFinder` finds the file
    label: str | None = None  # None says only that the video was annotated
    start: float | None = None  # in seconds
    end: float | None = None  # later than `start`, but not yet compared with the video's length
    group: str = ''  # the person or subject
    split: str = ''  # as the annotations name it; `subset_named` gives the subset
    is_ambiguous: bool = False  # time that is neither an action nor background; it has no label

    def error(self, problem: str) -> InputError:
        return InputError(f'{self.where}: {problem}')


def are_whole_clips(spans: Sequence[Span]) -> bool:
    """Whether the annotations label whole clips, and give no times."""
    return all(span.start is None for span in spans) and any(span.label for span in spans)
