"""Reading annotations that say when in a video each action happens."""

from collections.abc import Mapping, Sequence

from ...core.files import PathLike
from .record import FrameTimes, Span, are_whole_clips

__all__ = ['TIME_UNITS', 'FrameTimes', 'Span', 'are_whole_clips', 'read_spans']

TIME_UNITS = ('seconds', 'milliseconds', 'frames')


def read_spans(
    path: PathLike,
    frame_times: FrameTimes,
    *,
    time_unit: str | None = None,
    frame_rate: float | None = None,
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
) -> list[Span] | None:
    """Read a table or a labelling tool's export. Return None for a table that holds no times.

    A JSON list of whole clips gives spans without times: see `are_whole_clips`.

    Args:
        frame_times: Called only to convert frame numbers, or to settle an unclear unit.
        time_unit: `--time-unit`, one of `TIME_UNITS`: the unit of plain numbers in a table.
        frame_rate: `--frame-rate`: the rate at which frames were counted, if not the video's own.
        columns: The heading of the 'video' or 'label' column, where it is not a usual one.
        ignore_columns: Columns to leave unread, by heading or by number from 1.
    """
    return None
