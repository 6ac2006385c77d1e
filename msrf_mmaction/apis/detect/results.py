"""The records that `detect` yields."""

from typing import Any, NamedTuple

from ...events.scoring import Event

__all__ = ['Event', 'EventStart', 'as_json']


class EventStart(NamedTuple):
    """The first report of a live event, made while it goes on. Its `Event` follows when it ends."""

    video: str
    label: str | int
    start: float
    score: float


def as_json(event: Event | EventStart) -> dict[str, Any]:
    return {
        'video': event.video,
        'label': event.label,
        'start': round(event.start, 3),
        'end': round(event.end, 3) if isinstance(event, Event) else None,
        'score': round(event.score, 4),
    }
