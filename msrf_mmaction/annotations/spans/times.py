"""Converting clock times, milliseconds and frame numbers to seconds."""

import math
import re
import unicodedata
from dataclasses import dataclass

from ...core.errors import InputError
from .record import FrameTimes, Span

_SECONDS_PER_UNIT = {'seconds': 1, 'milliseconds': 0.001, 'minutes': 60}
TIME_UNITS = (*_SECONDS_PER_UNIT, 'frames')
# In this order, because ELAN's 'ss.msec' and 'hh:mm:ss.ms' are seconds.
UNIT_PATTERNS = {
    'seconds': r'(?:hh?)?(?:mm)?ss(?:msec|ms|f+)?|seconds?|secs?|s',
    'milliseconds': r'milliseconds?|millisecs?|millis|msecs?|ms',
    'minutes': r'minutes?|mins?',
    'frames': r'frames?',
}
_CLOCK = re.compile(r'(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)')
_TIMECODE = re.compile(r'(\d+:\d\d:\d\d)[:;](\d\d)')
_NUMBER = re.compile(r'([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?) ?([a-z]*)')
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[,. '])\d{3}(?P<more>(\1\d{3})*([.,]\d+)?)")
_RATE_OF_MISSING_VIDEO = 30  # any rate will do, because such a video's spans are never used


def unit_named(word: str) -> str | None:
    return next((unit for unit, form in UNIT_PATTERNS.items() if re.fullmatch(form, word)), None)


def clock_seconds(text: str) -> float | None:
    """Read 1:02:03.5 or 2:03.5. Return None for anything else."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(',', '.'))


def _plain_number(text: str, unit: str) -> str:
    """Remove the marks between thousands, and turn a decimal comma into a point."""
    text = unicodedata.normalize('NFKC', text).casefold()
    if grouped := _GROUPED.fullmatch(text):
        # 1,500 is a fraction of seconds, but thousands of milliseconds or frames.
        is_fraction = grouped['mark'] in ',.' and unit in ('seconds', 'minutes')
        if grouped['more'] or not is_fraction:
            text = text.replace(grouped['mark'], '')
    return text.replace(',', '.')


@dataclass(frozen=True)
class Clock:
    """Converts the times of one file, given the options of `read_spans`."""

    frame_times: FrameTimes
    unit: str | None
    frame_rate: float | None

    def __post_init__(self) -> None:
        if self.unit not in (None, *TIME_UNITS):
            raise InputError(f'--time-unit must be one of {", ".join(TIME_UNITS)}.')
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise InputError(f'--frame-rate must be above 0, not {self.frame_rate}.')

    def duration(self, video: str) -> float | None:
        times = self.frame_times(video)
        return float(times[-1]) if len(times) else None

    def time_of_frame(self, video: str, frame: int) -> float:
        """Return when a frame starts. Frames outside the video continue at its mean rate."""
        times = () if self.frame_rate else self.frame_times(video)
        if len(times) < 2:
            return frame / (self.frame_rate or _RATE_OF_MISSING_VIDEO)
        count = len(times) - 1
        return float(times[frame] if 0 <= frame <= count else times[-1] * frame / count)

    def seconds(self, span: Span, text: str, unit: str | None, *, is_end: bool = False) -> float:
        """Read one of `span`'s times. `unit` is the column's. An end frame is part of the span."""
        if timecode := _TIMECODE.fullmatch(text):
            frames = self.time_of_frame(span.video, int(timecode[2]))
            return self.seconds(span, timecode[1], unit) + frames
        if (seconds := clock_seconds(text)) is not None:
            return seconds
        unit = self.unit or unit or 'seconds'
        if unit in ('milliseconds', 'frames') and re.fullmatch(r'[1-9]\d{0,2}\.\d{3}', text):
            raise span.error(f'{text} may be a fraction or thousands. Write it without the point.')
        match = _NUMBER.fullmatch(_plain_number(text, unit))
        if not match or (match[2] and not unit_named(match[2])):
            raise span.error(f'{text!r} is not a time. Write seconds, as in 62.5, or 1:02.5.')
        number, unit = float(match[1]), unit_named(match[2]) or unit
        if unit != 'frames':
            return number * _SECONDS_PER_UNIT[unit]
        if not number.is_integer():
            raise span.error(f'{text} is no frame number. For seconds, add --time-unit seconds.')
        return self.time_of_frame(span.video, int(number) + is_end)
