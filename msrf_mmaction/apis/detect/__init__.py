"""Finding events in recordings and in live video."""

import math
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tqdm import tqdm

from ...core.errors import InputError
from ...core.files import PathLike
from ...events.detector import Detector, Frame
from ...events.scoring import EventScores
from ..predict.results import Failure
from .outputs import Outputs
from .results import Event, EventStart
from .scorers import scorer_maker
from .sources import Source, find_sources
from .truth import Truth

Result = Event | EventStart | Failure
_BAR = '{desc}: {n:.0f} s of video [{elapsed}]'


@dataclass
class Detection:
    """A search for events, which runs as you iterate over it. Files are written at its end."""

    _sources: Sequence[Source]
    _failures: Sequence[Failure]
    _detector_for: Callable[[str], Detector]
    _labels: Sequence[str | int]
    _outputs: Outputs
    _truth: Truth | None
    _stop: threading.Event
    _progress: bool
    seconds: dict[str, float] = field(default_factory=dict, init=False)
    """How much of each video was read."""
    scores: EventScores | None = field(default=None, init=False)
    """With `truth`, how well the events match it. It is set when the iteration ends."""

    @property
    def live_source(self) -> str | None:
        """The name of the live source, if there is one."""
        return next((source.name for source in self._sources if source.is_live), None)

    def __iter__(self) -> Generator[Result, None, None]:
        yield from self._failures
        outputs, truth = self._outputs, self._truth
        for source in self._sources:
            if not self._stop.is_set():
                yield from self._search(source)
        if seconds := {video: self.seconds[video] for video in outputs.events}:
            outputs.finish(seconds, truth.events if truth else None)
            self.scores = truth.score(outputs.all_events, seconds) if truth else None

    def _search(self, source: Source) -> Iterator[Result]:
        events, failure = [], None
        try:
            try:
                for result in self._events_in(source):
                    if isinstance(result, Event) and self._outputs.need_events:
                        events.append(result)
                    yield result
            except InputError as error:
                if not source.is_live:  # whereas a lost stream's events cannot be found again
                    raise
                failure = error
            if source.name in self.seconds:
                self._outputs.add_video(source.name, events, progress=self._progress)
        except InputError as error:
            failure = error
        if failure:
            is_named = source.name in str(failure)
            yield Failure(source.name, str(failure) if is_named else f'{source.name}: {failure}')

    def _events_in(self, source: Source) -> Iterator[Event | EventStart]:
        name, detector = source.name, self._detector_for(source.name)
        bar = tqdm(desc='Detect', leave=False, delay=2, bar_format=_BAR, disable=not self._progress)

        def noted(part: Iterator[Any]) -> Iterator[Frame]:
            for frame in map(Frame._make, part):
                self.seconds[name] = frame.end
                bar.update(frame.end - bar.n)
                yield frame
                if self._stop.is_set():
                    return

        with bar:
            for part in source.parts():
                for label, start, end, score in detector.events(noted(part)):
                    if end is not None:
                        yield Event(name, self._labels[label], start, end, score)
                    elif source.is_live:
                        yield EventStart(name, self._labels[label], start, score)


def _checked_settings(**given: float | None) -> dict[str, float]:
    settings = {name: value for name, value in given.items() if value is not None}
    for name, value in settings.items():
        if name == 'threshold' and not 0 < value <= 1:
            raise InputError(f'--threshold must be above 0 and at most 1, not {value}.')
        if not 0 <= value < math.inf:
            raise InputError(f'--{name.replace("_", "-")} must be 0 or more seconds, not {value}.')
    return settings


def detect(
    model: Any,
    sources: Any,
    *,
    threshold: float | None = None,
    smoothing: float | None = None,
    min_duration: float | None = None,
    max_gap: float | None = None,
    window: float | None = None,
    skeletons: Any = None,
    csv: PathLike | None = None,
    vtt: PathLike | None = None,
    timeline: PathLike | None = None,
    captioned: PathLike | None = None,
    font: PathLike | None = None,
    truth: PathLike | None = None,
    time_unit: str | None = None,
    fps: float | None = None,
    reconnect: float = math.inf,
    stop: threading.Event | None = None,
    progress: bool = False,
) -> Detection:
    """Check the arguments, and return an iterable of events. See docs/detect.md.

    It yields each `Event` as it ends, an `EventStart` as a live event begins, and a `Failure` for
    a source that cannot be read.

    Args:
        model: From `load_trained` or `load_model`.
        sources: Files, folders and at most one camera, stream or pipe. Or an iterable of
            (H, W, 3) uint8 RGB arrays.
        threshold: The score that an event must reach. This and the next three come from the
            model unless they are given.
        smoothing: The seconds over which scores are averaged.
        min_duration: The seconds of the shortest event.
        max_gap: The seconds of the longest pause within an event.
        window: The seconds that the model sees at once, unless it is of the small recipe.
        skeletons: For a model that needs poses: a skeleton file or folder, or an estimator from
            `load_estimator`. By default the estimator that `msrf poses` uses.
        csv: Where to write a table that `prepare` reads.
        vtt: Where to write subtitles: a .vtt file, or a folder.
        timeline: Where to write a picture of the events.
        captioned: Where to write a copy that shows the labels: a new video file, or a folder.
        font: A .ttf or .otf file for the captions.
        truth: A table of the true events, for `Detection.scores` and the timeline.
        time_unit: The unit of the plain numbers in `truth`, if it is unclear.
        fps: The frame rate of arrays.
        reconnect: For how many seconds to try to reach a lost camera or stream.
        stop: Set it, from any thread, to end as if the video had ended.
        progress: Show how much has been read, on standard error.

    Raises:
        InputError: An option is wrong, or the truth or the skeletons cannot be used.
    """
    overrides = _checked_settings(
        threshold=threshold, smoothing=smoothing, min_duration=min_duration, max_gap=max_gap
    )
    if window is not None and not 0 < window < math.inf:
        raise InputError(f'--window must be a positive number of seconds, not {window}.')
    if not reconnect >= 0:
        raise InputError(f'--reconnect must be 0 or more seconds, not {reconnect}.')
    stop = stop or threading.Event()
    found, failures = find_sources(sources, fps=fps, stop=stop, reconnect=reconnect)
    files = [source.name for source in found if not source.is_live]
    if (
        len(files) < len(found)
        and model.needs_skeletons
        and isinstance(skeletons, str | os.PathLike)
    ):
        raise InputError('A live source has no stored skeletons. Leave --skeletons out.')
    outputs = Outputs(
        found, csv=csv, vtt=vtt, timeline=timeline, captioned=captioned, font=font, truth=truth
    )
    labels = model.classes if model.has_names else range(len(model.classes))
    true_events = Truth(truth, files, labels, time_unit) if truth and found else None
    scorer_for = scorer_maker(model, files, skeletons, window)

    def detector_for(video: str) -> Detector:
        scorer = scorer_for(video)
        return Detector(scorer, replace(scorer.settings, **overrides))

    return Detection(found, failures, detector_for, labels, outputs, true_events, stop, progress)
