"""The one record into which every format with times is read."""

import warnings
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


def without_instants(spans: list[Span]) -> list[Span]:
    """Leave out the events that last no time, in the formats that allow them."""
    instants = [span for span in spans if span.start is not None and span.start == span.end]
    if len(instants) == len(spans) > 0:
        raise spans[0].error('every event is a single moment. Give each a start and a later end.')
    if instants:
        message = f'{instants[0].where}: events that last no time are left out ({len(instants)}).'
        warnings.warn(message, stacklevel=1)
    return [span for span in spans if span.start is None or span.start != span.end]


def ending_by(span: Span, duration: float) -> Span:
    """Shorten a span that runs past the video's end, as many do in published datasets."""
    if span.start is None or span.end is None or not span.start < duration < span.end:
        return span
    return span._replace(end=duration)
