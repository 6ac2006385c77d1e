"""The special cases of BORIS's aggregated events."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..tables import Table
from ..tables.headers import heading_key
from .record import Span, without_instants
from .times import Clock


def _in_each_file(spans: list[Span], files: list[str], clock: Clock) -> Iterator[Span]:
    """Convert times that run on through `files` to each file's own times."""
    starts = [0.0]
    for file in files:
        if (duration := clock.duration(file)) is None:
            raise spans[0].error(f'{file} is missing, and the times after it depend on its length.')
        starts.append(starts[-1] + duration)
    for span in spans:
        if span.start is None or span.end is None:
            continue
        if not span.start < min(span.end, starts[-1]):
            raise span.error(f'{span.start:g} s to {span.end:g} s is not within the observation.')
        for file, first, last in zip(files, starts, starts[1:], strict=False):
            start, end = max(span.start, first), min(span.end, last)
            if start < end:
                yield span._replace(video=file, start=start - first, end=end - first)


def correct_boris_spans(spans: list[Span], table: Table, clock: Clock) -> list[Span]:
    """Take the span of each of `table`'s rows, and return the spans that the rows mean."""
    keys = [heading_key(heading) for heading in table.headings]
    rows = (dict(zip(keys, row.cells, strict=False)) for row in table.rows)
    cells = dict(zip((span.where for span in spans), rows, strict=True))
    observations = defaultdict(list)
    for span in without_instants(spans):
        group = '' if span.group.casefold() == 'no focal subject' else span.group
        name = cells[span.where].get('observationid', span.video)
        observations[name].append(span._replace(group=group))
    corrected: list[Span] = []
    for events in observations.values():
        # Newer versions list an observation's files, as in 'player #1:a.mp4;b.mp4'.
        listed = re.match(r'player #1:([^|]+)', cells[events[0].where].get('source', ''), re.I)
        named = (event.video for event in sorted(events, key=lambda event: event.start or 0))
        files = (
            [file.strip() for file in listed[1].split(';')] if listed else [*dict.fromkeys(named)]
        )
        corrected += _in_each_file(events, files, clock) if len(files) > 1 else events
    return corrected
