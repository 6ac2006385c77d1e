"""Writing the report as one HTML file, with its pictures inside and no script."""

import base64
import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.ticker import MaxNLocator

from ...core.atomic import atomic_path
from ...engine.progress.predictions import Clip
from ...events.timeline import clock_time, timeline_figure
from .duplicates import Duplicates
from .findings import Events, Findings
from .pictures import thumbnail

_MAX_RECORDINGS = 12


def _embedded(picture: bytes | None, kind: str = 'jpeg') -> str:
    return f'data:image/{kind};base64,{base64.b64encode(picture).decode()}' if picture else ''


def _timeline(events: Events, folder: str) -> str:
    seconds = [*events.seconds.items()][:_MAX_RECORDINGS]
    found, truth = (
        [event._replace(video=event.video.removeprefix(folder)) for event in part]
        for part in (events.found, events.truth)
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, 'timeline.svg')
        timeline_figure(found, truth, {v.removeprefix(folder): s for v, s in seconds}, save_to=path)
        return _embedded(path.read_bytes(), 'svg+xml')


def _chart(curve: Mapping[int, float]) -> dict[str, Any]:
    """Return a curve's points and ticks, with positions from 0 to 1."""
    points = sorted((x, y) for x, y in curve.items() if math.isfinite(y)) or [(0, 0)]
    last, values = max(points[-1][0], 1), [y for _, y in points]
    ys = MaxNLocator(4).tick_values(min(0, *values), max(0.01, *values))
    xs = [x for x in MaxNLocator(6, integer=True).tick_values(0, last) if 0 <= x <= last]
    return {
        'points': [(x / last, (y - ys[0]) / (ys[-1] - ys[0]), x, y) for x, y in points],
        'x_ticks': [(x / last, f'{x:,.0f}') for x in xs],
        'y_ticks': [(n / (len(ys) - 1), f'{y:g}') for n, y in enumerate(ys)],
    }


def write_page(
    path: Path,
    findings: Sequence[Findings],
    *,
    facts: Mapping[str, str],
    curves: Mapping[str, Mapping[int, float]],
    unit: str = 'epoch',
    duplicates: Duplicates | None = None,
) -> None:
    """Write the page. `facts` are the lines under its title, and `unit` is that of the `curves`."""
    clips: list[Clip] = [mistake.clip for part in findings for mistake in part.mistakes]
    clips += [mistake.clip for part in findings for mistake in part.suspects]
    clips += [clip for pair in (duplicates.pairs if duplicates else ()) for clip in pair]
    videos = [clip.video for clip in clips]
    videos += [video for part in findings if part.events for video in part.events.seconds]
    # Names keep at least their own folder, which is often their class.
    parents = [os.path.join(os.path.dirname(os.path.dirname(video)), '') for video in videos]
    folder = os.path.join(os.path.dirname(os.path.commonprefix(parents)), '')  # noqa: RUF071
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        thumbnail=lambda clip: _embedded(thumbnail(clip)),
        timeline=lambda events: _timeline(events, folder),
        clock=clock_time,
        percent='{:.0%}'.format,
    )
    page = templates.get_template('page.html').render(
        findings=findings,
        facts=facts,
        charts={name: _chart(curve) for name, curve in curves.items()},
        unit=unit,
        duplicates=duplicates,
        folder=folder,
        max_recordings=_MAX_RECORDINGS,
    )
    with atomic_path(path) as partial:
        partial.write_text(page, 'utf-8', 'backslashreplace')  # a file's name may not be Unicode
