"""Cutting recordings into stretches: parts in which the set of labels does not change."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from ..core.errors import InputError
from .catalog import Clip

_DECIMALS = 3  # times are kept to the millisecond
# An end may be this far past the video's own: the larger of these seconds and this share of it.
_SPARE_SECONDS, _SPARE_SHARE = 2.0, 0.02
_GAP_SECONDS = 2.0  # between the sides of a split by time
_SHOWN = 10


def _times(clip: Clip) -> tuple[float, float]:
    assert clip.times is not None
    return clip.times


def _by_file(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    recordings = defaultdict(list)
    for clip in clips:
        recordings[clip.file or clip.name].append(clip)
    return recordings


def check_within_videos(spans: Iterable[Clip], seconds: Mapping[str, float]) -> None:
    """Name the spans that lie outside their video, whose length is in `seconds`."""
    problems = []
    for span in spans:
        if span.file and span.times:
            (start, end), length = span.times, seconds[span.file]
            spare = max(_SPARE_SECONDS, _SPARE_SHARE * length)
            if not (-spare <= start < length and 0 < end <= length + spare):
                problems.append(
                    f'{span.where}: the span from {start:g} to {end:g} s is outside {span.file}, '
                    f'which lasts {length:.2f} s.'
                )
    if problems:
        more = [f'{len(problems) - _SHOWN:,} more spans are outside.'] * (len(problems) > _SHOWN)
        advice = (
            'Correct the times, or give their unit with --time-unit. If the videos are already '
            'cut to those times, name the columns after --ignore-columns.'
        )
        raise InputError('\n'.join([*problems[:_SHOWN], *more, advice]))


def _stretches_of_recording(spans: Sequence[Clip], length: float) -> Iterator[Clip]:
    changes: defaultdict[float, Counter[str]] = defaultdict(Counter)
    for span in spans:
        if span.times or span.label:  # otherwise it says only that the recording was annotated
            times = span.times or (0, length)
            start, end = (round(min(max(time, 0.0), length), _DECIMALS) for time in times)
            changes[start][span.label] += 1
            changes[end][span.label] -= 1
    group = next((span.group for span in spans if span.group), '')
    active: Counter[str] = Counter()
    for times in pairwise(sorted({0.0, round(length, _DECIMALS), *changes})):
        active += changes[times[0]]
        # A span without a label marks ambiguous time, which is not even background.
        labels = sorted(filter(None, active)) if active else ['']
        yield from (Clip(spans[0].name, spans[0].file, one, group, times=times) for one in labels)


def to_stretches(spans: Iterable[Clip], seconds: Mapping[str, float]) -> list[Clip]:
    """Cover each recording with stretches. Time that no span covers gets the empty label."""
    recordings = _by_file(spans).items()
    return [c for file, own in recordings for c in _stretches_of_recording(own, seconds[file])]


def count_events(stretches: Sequence[Clip]) -> Counter[str]:
    """Count each label's unbroken runs of stretches."""
    ends = {(clip.file, clip.label, _times(clip)[1]) for clip in stretches}
    return Counter(c.label for c in stretches if (c.file, c.label, _times(c)[0]) not in ends)


def divide_long(stretches: Iterable[Clip], seconds: float) -> Iterator[Clip]:
    """Divide each stretch into equal parts of about `seconds`."""
    for clip in stretches:
        start, end = _times(clip)
        count = max(1, round((end - start) / seconds))
        edges = (round(start + (end - start) * n / count, _DECIMALS) for n in range(count + 1))
        yield from (clip._replace(times=times) for times in pairwise(edges))


def _within(stretches: Iterable[Clip], first: float, last: float) -> Iterator[Clip]:
    for clip in stretches:
        start, end = _times(clip)
        start, end = round(max(start, first), _DECIMALS), round(min(end, last), _DECIMALS)
        if start < end:
            yield clip._replace(times=(start, end))


def hold_out_by_time(stretches: Iterable[Clip], share: float) -> tuple[list[Clip], list[Clip]]:
    """Return the kept and the held-out stretches: the last `share` of each recording is held out.

    The cut moves earlier so that a labelled stretch is held out, and whole. The time just before
    the cut is on neither side, because it looks the same as the time just after it.
    """
    kept: list[Clip] = []
    held: list[Clip] = []
    for own in _by_file(stretches).values():
        length = max(_times(clip)[1] for clip in own)
        cut, labelled = (1 - share) * length, sorted({_times(c) for c in own if c.label})
        if len(labelled) > 1:
            first_held = next((times for times in labelled[1:] if times[1] > cut), labelled[-1])
            cut = min(cut, first_held[0])
        kept += _within(own, 0, cut - min(_GAP_SECONDS, cut / 10))
        held += _within(own, cut, math.inf)
    return kept, held
