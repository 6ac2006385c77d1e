"""Finding which of a table's columns hold the start and the end of each span."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..tables.headers import heading_key
from .times import UNIT_PATTERNS, unit_named

_UNIT = '|'.join(UNIT_PATTERNS.values())
_FILLER = r'(?:event|action|segment|clip|label|timestamp|timecode|time|index|idx|number|at|in|t)*'
_HEADINGS = {
    role: re.compile(rf'{_FILLER}({_UNIT})?(?:{words}){_FILLER}({_UNIT})?{_FILLER}')
    for role, words in {
        'start': 'start(?:ing)?|begin(?:ning)?|onset|from|first|in',
        'end': 'end(?:ing)?|stop|finish|offset|until|to|last|out',
        'duration': 'duration|dur|length',
    }.items()
}


class TimeColumn(NamedTuple):
    at: int
    role: str  # 'start', 'end' or 'duration'
    unit: str | None  # as the heading gives it


def time_columns(headings: Sequence[str]) -> list[TimeColumn]:
    return [
        TimeColumn(at, role, unit_named(match[1] or match[2] or ''))
        for at, heading in enumerate(headings)
        for role, pattern in _HEADINGS.items()
        if (match := pattern.fullmatch(heading_key(heading)))
    ]


def start_and_end(headings: Sequence[str]) -> tuple[TimeColumn, TimeColumn] | None:
    """Choose a start, and an end or else a duration.

    Times are preferred to frames, which may have been counted at a rate other than the video's.
    """
    columns = sorted(time_columns(headings), key=lambda c: (c.role != 'end', c.unit == 'frames'))
    start = next((column for column in columns if column.role == 'start'), None)
    end = next((column for column in columns if column.role != 'start'), None)
    if not start or not end:
        return None
    return start, end._replace(unit=end.unit or start.unit)
