"""Writing events as files: a table, subtitles, a timeline and captioned copies."""

import html
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...annotations.video_files import without_suffix
from ...core.atomic import atomic_path
from ...core.errors import InputError
from ...core.figures import PICTURES, printable
from ...core.files import PathLike
from ...core.outputs import check_output
from ...core.spreadsheets import write_csv
from ...events.scoring import Event
from ...events.timeline import timeline_figure
from ..predict.captions import copy_paths, load_font, write_with_captions
from ..predict.results import ClassScore
from .sources import Source


def write_table(path: PathLike, events: Mapping[str, Sequence[Event]]) -> None:
    """Write each video's events as `prepare` reads them. A video without any gets an empty row."""
    rows: list[Sequence[object]] = [('video', 'label', 'start', 'end')]
    for video, found in events.items():
        rows += [(video, e.label, f'{e.start:.3f}', f'{e.end:.3f}') for e in found]
        rows += [] if found else [(video, '', '', '')]
    if os.path.isfile(path):  # it may hold the user's corrections
        saved = time.strftime('%Y%m%d_%H%M%S', time.localtime(os.path.getmtime(path)))
        shutil.copy2(path, Path(path).with_suffix(f'.{saved}.csv'))
    write_csv(path, rows)


def _cue_time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f'{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}'


def write_subtitles(path: PathLike, events: Sequence[Event]) -> None:
    """Write WebVTT. A label cannot end its cue or add markup."""
    cues = [
        f'{_cue_time(event.start)} --> {_cue_time(event.end)}\n'
        f'{html.escape(printable(str(event.label)), quote=False)}\n'
        for event in events
    ]
    with atomic_path(path) as partial:
        partial.write_text('\n'.join(['WEBVTT\n', *cues]), encoding='utf-8')


def _subtitle_paths(sources: Sequence[Source], out: PathLike) -> dict[str, Path]:
    if Path(out).suffix.lower() == '.vtt':
        paths = {source.name: Path(out) for source in sources}
    else:
        files = [os.path.abspath(source.name) for source in sources if not source.is_live]
        root = os.path.commonpath([os.path.dirname(file) for file in files] or ['/'])
        stems = {s.name: 'live' if s.is_live else os.path.relpath(s.name, root) for s in sources}
        paths = {name: Path(out, f'{without_suffix(stem)}.vtt') for name, stem in stems.items()}
    if len(set(paths.values())) < len(paths):
        raise InputError(
            f'Two videos would share their subtitles in {out}. Name a folder, or take them one by '
            'one if their names differ only in the suffix.'
        )
    return paths


class Outputs:
    """Checks the paths before the work starts, and then collects and writes the events."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        csv: PathLike | None,
        vtt: PathLike | None,
        timeline: PathLike | None,
        captioned: PathLike | None,
        font: PathLike | None,
        truth: PathLike | None,
    ) -> None:
        self._csv, self._timeline = csv, timeline
        files = [source.name for source in sources if not source.is_live]
        if captioned and len(files) < len(sources):
            raise InputError('--captioned copies files, and cannot copy a live source.')
        self._copies = copy_paths(files, captioned) if captioned else {}
        self._font = load_font(font)
        self._subtitles = _subtitle_paths(sources, vtt) if vtt else {}
        wanted = [(csv, ['.csv']), (timeline, PICTURES)]
        for path, suffixes in (*wanted, *((path, ['.vtt']) for path in self._subtitles.values())):
            if path:
                check_output(path, suffixes, [*files, truth] if truth else files)
        self.need_events = any((csv, vtt, timeline, captioned, truth))
        self.events: dict[str, list[Event]] = {}

    def add_video(self, video: str, events: Sequence[Event], *, progress: bool) -> None:
        events = self.events[video] = sorted(events, key=lambda event: event.start)

        def caption_of(start: float, end: float) -> ClassScore | None:
            if not (shown := [e for e in events if e.start <= (start + end) / 2 < e.end]):
                return None
            return ClassScore(' + '.join(str(e.label) for e in shown), max(e.score for e in shown))

        if video in self._subtitles:
            write_subtitles(self._subtitles[video], events)
        if video in self._copies:
            copy = self._copies[video]
            write_with_captions(video, caption_of, copy, self._font, progress=progress)

    @property
    def all_events(self) -> list[Event]:
        return [event for events in self.events.values() for event in events]

    def finish(self, seconds: Mapping[str, float], truth: Sequence[Event] | None) -> None:
        """Write the files that cover all the videos."""
        if self._csv:
            write_table(self._csv, self.events)
        if self._timeline:
            timeline_figure(self.all_events, truth, seconds, save_to=self._timeline)
