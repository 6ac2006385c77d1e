"""Drawing the events that were found in videos, and the true ones, on a timeline."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..core.figures import new_figure, shortened
from ..core.files import PathLike
from .scoring import Event, match_events

_TRUE, _FOUND, _WRONG = '#999999', '#0072b2', '#d55e00'
_WIDTH, _ROW_HEIGHT, _MARGIN_HEIGHT = 10, 0.32, 0.8  # inches
_MAX_HEIGHT = 300


def clock_time(seconds: float) -> str:
    """Format seconds as M:SS.s, or as H:MM:SS.s from an hour on."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    before = f'{minutes // 60}:{minutes % 60:02}' if minutes >= 60 else minutes
    return f'{before}:{tenths / 10:04.1f}'


def draw_timeline(
    axes: Axes, found: Sequence[Event], truth: Sequence[Event] | None, seconds: float
) -> None:
    """Draw one video's events, with a row for each label. True events lie above the found ones."""
    labels = sorted({event.label for event in (*found, *(truth or ()))})
    if truth is None:
        groups = [(found, _FOUND, -0.3, 0.6)]
    else:
        matches = list(zip(found, match_events(found, truth, 0.5), strict=True))
        groups = [
            (truth, _TRUE, -0.36, 0.34),
            ([event for event, is_right in matches if is_right], _FOUND, 0.02, 0.34),
            ([event for event, is_right in matches if not is_right], _WRONG, 0.02, 0.34),
        ]
    for row, label in enumerate(labels):
        for events, colour, top, height in groups:
            if bars := [(e.start, e.end - e.start) for e in events if e.label == label]:
                # The outline keeps a short event visible in hours of video.
                axes.broken_barh(bars, (row + top, height), color=colour, linewidth=0.5)
    axes.set_yticks(range(len(labels)), [shortened(str(label)) for label in labels])
    axes.set(xlim=(0, max(seconds, 1)), ylim=(max(len(labels), 1) - 0.5, -0.5))
    unit = 60 if seconds >= 600 else 1
    ticks = MaxNLocator(integer=True, steps=[1, 2, 3, 6, 10]).tick_values(0, max(seconds / unit, 1))
    times = [tick * unit for tick in ticks if tick * unit <= seconds]
    axes.set_xticks(times, [clock_time(time).removesuffix('.0') for time in times])


def timeline_figure(
    found: Sequence[Event],
    truth: Sequence[Event] | None,
    seconds: Mapping[str, float],
    *,
    save_to: PathLike | None = None,
) -> Figure:
    """Draw a timeline for each video in `seconds`, which maps a video to its duration."""
    videos = [
        ([e for e in found if e.video == video], [e for e in truth or () if e.video == video])
        for video in seconds
    ]
    rows = [len({event.label for event in ours + true}) or 1 for ours, true in videos]
    height = sum(_ROW_HEIGHT * count + _MARGIN_HEIGHT for count in rows) + 0.3
    with new_figure(_WIDTH, min(height, _MAX_HEIGHT), save_to=save_to) as figure:
        grid = figure.subplots(len(rows), squeeze=False, height_ratios=rows)
        for axes, video, (ours, true) in zip(grid.flat, seconds, videos, strict=True):
            draw_timeline(axes, ours, None if truth is None else true, seconds[video])
            axes.set_title(shortened(video, 90), loc='left')
        if truth is not None:
            key = {'true': _TRUE, 'found': _FOUND, 'false alarm': _WRONG}
            handles = [Patch(color=colour, label=name) for name, colour in key.items()]
            figure.legend(handles=handles, loc='outside upper right', ncols=len(key))
    return figure
