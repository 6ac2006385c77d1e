"""Reading the true events of the videos, and scoring the found ones against them."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from ...annotations.spans import are_whole_clips, read_spans
from ...annotations.video_files import VideoFinder
from ...core.errors import InputError
from ...core.files import PathLike
from ...events.scoring import Event, EventScores, score_events
from ...video import VideoReader


class Truth:
    """What a table says about some video files. Its rows for other videos are left out."""

    def __init__(
        self,
        table: PathLike,
        files: Sequence[str],
        labels: Sequence[str | int],
        time_unit: str | None = None,
    ) -> None:
        self._table = table
        self._by_path = {os.path.abspath(file): file for file in files}
        self._finder = VideoFinder(list(self._by_path))
        spans = read_spans(table, cache(self._frame_times), time_unit=time_unit)
        if spans is None or are_whole_clips(spans):
            raise InputError(f'{table} has no times. Its columns should be video,label,start,end.')
        self._files = self._match({span.video for span in spans})
        self.videos = set(self._files.values())
        if not self.videos:
            raise InputError(f'{table} names none of the video files.')
        if unnamed := [file for file in files if file not in self.videos]:
            warnings.warn(
                f'{len(unnamed):,} of the videos are not scored, because {table} does not name '
                f'them. The first is {unnamed[0]}. A row with no label says that nothing happens.',
                stacklevel=1,
            )
        known = {str(label).casefold(): label for label in labels} | {str(x): x for x in labels}
        self.events: list[Event] = []
        self._ambiguous: list[Event] = []
        for span in spans:
            if span.video in self._files and span.start is not None and span.end is not None:
                name = span.label or ''
                label = known.get(name, known.get(name.casefold(), name))
                event = Event(self._files[span.video], label, span.start, span.end)
                if span.is_ambiguous or span.label:
                    (self._ambiguous if span.is_ambiguous else self.events).append(event)
        if unknown := sorted({event.label for event in self.events} - {*labels}):
            warnings.warn(
                f'The model does not know these labels of {table}, so their events count as '
                f'missed: {", ".join(unknown)}.',
                stacklevel=1,
            )

    def _file_named(self, name: str) -> str | None:
        found = self._finder.find(name)
        if len(found) > 1:
            raise InputError(f'{self._table}: {name} may mean {found[0]} or {found[1]}.')
        return self._by_path[found[0]] if found else None

    def _match(self, names: set[str]) -> dict[str, str]:
        files = {name: file for name in names if (file := self._file_named(name))}
        # The table may have been made elsewhere, with other folders before the files' names.
        others: dict[str | None, list[str]] = {}
        for name in names - files.keys():
            others.setdefault(self._file_moved_from(name), []).append(name)
        taken = set(files.values())
        return files | {n[0]: f for f, n in others.items() if f and f not in taken and len(n) == 1}

    def _file_moved_from(self, name: str) -> str | None:
        found = self._finder.find(name.replace('\\', '/').rpartition('/')[2])
        return self._by_path[found[0]] if len(found) == 1 else None

    def _frame_times(self, name: str) -> Sequence[float]:
        if not (file := self._file_named(name) or self._file_moved_from(name)):
            return []
        timing = VideoReader(file).timing
        return timing.time_of(np.arange(timing.frames + 1)).tolist()

    def score(self, found: Sequence[Event], seconds: Mapping[str, float]) -> EventScores:
        """Score the videos in `seconds` that the table names."""
        videos = self.videos & seconds.keys()

        def counts(event: Event) -> bool:
            middle = (event.start + event.end) / 2
            unclear = (e for e in self._ambiguous if e.video == event.video)
            return event.video in videos and not any(e.start <= middle < e.end for e in unclear)

        truth = [event for event in self.events if event.video in videos]
        return score_events([*filter(counts, found)], truth, sum(seconds[v] for v in videos))
