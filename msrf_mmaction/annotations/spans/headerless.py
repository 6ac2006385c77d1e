"""Reading the text formats that have times but no header: THUMOS, UCF-Crime, ELAN and Audacity."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import InputError
from ..tables.cells import is_blank, split_line
from .record import Span
from .timed_tables import TableOptions
from .times import Clock

_TIME = r'\d[\d:.]*'
_THUMOS_FILE = re.compile(r'(?P<label>.+)_(?P<split>val|test|train)')
_THUMOS = re.compile(r'(?P<video>\S+)\s+(?P<start>\d+\.\d+)\s+(?P<end>\d+\.\d+)')
_UCF_CRIME = re.compile(r'.+?[\s,;]+[^\W\d][\w -]*?([\s,;]+(-1|\d+)){4}')
_AUDACITY = re.compile(r'(?P<start>\d+\.\d{6})\t(?P<end>\d+\.\d{6})\t(?P<label>.+)')
# The tier, the participant, the times in one or more forms, and the annotation.
_ELAN = re.compile(
    rf'(?P<tier>[^\t.]+)\t(?:[^\t]*\t)?(?P<times>(?:{_TIME}\t)+{_TIME})(?:\t(?P<label>[^\t]*))?'
)

Lines = dict[str, str]  # each line's text, by where it stands


def _fit(pattern: re.Pattern[str], lines: Lines) -> dict[str, re.Match[str]]:
    """Return each line's match if most lines have this format. Then all of them must."""
    matches = {where: match for where, line in lines.items() if (match := pattern.fullmatch(line))}
    if len(matches) <= len(lines) / 2:
        return {}
    if odd := [where for where in lines if where not in matches]:
        raise InputError(f'{odd[0]}: expected a line like {next(iter(matches.values()))[0]!r}.')
    return matches


def _thumos(name: re.Match[str], lines: Lines) -> Iterator[Span]:
    is_ambiguous = name['label'] == 'Ambiguous'
    label = None if is_ambiguous else name['label']
    # THUMOS14 has times only for its validation and test videos, and everyone trains on the first.
    split = 'test' if name['split'] == 'test' else 'train'
    for where, match in _fit(_THUMOS, lines).items():
        start, end = float(match['start']), float(match['end'])
        yield Span(where, match['video'], label, start, end, '', split, is_ambiguous)


def _ucf_crime(lines: Lines, clock: Clock) -> Iterator[Span]:
    """Each line has a video, a class and two pairs of frames. A pair that is not used is -1 -1."""
    if not any(re.search(r'-1\W+-1$', line) for line in lines.values()):
        return
    for where, match in _fit(_UCF_CRIME, lines).items():
        video, *words, start1, end1, start2, end2 = split_line(match[0])
        span = Span(where, video)
        pairs = [pair for pair in ((start1, end1), (start2, end2)) if pair != ('-1', '-1')]
        if not pairs:
            yield span
        for first, last in pairs:
            start = clock.seconds(span, first, 'frames')
            end = clock.seconds(span, last, 'frames', is_end=True)
            yield span._replace(label=' '.join(words), start=start, end=end)


def _audacity(video: str, lines: Lines) -> Iterator[Span]:
    for where, match in _fit(_AUDACITY, lines).items():
        yield Span(where, video, match['label'], float(match['start']), float(match['end']))


def _elan(video: str, lines: Lines, clock: Clock) -> Iterator[Span]:
    # A list of videos may look alike, but has neither an empty second cell nor clock times.
    if not any(
        re.match(r'[^\t]+\t(\t|[^\t]+\t\d\d:\d\d:\d\d\.\d{3}\t)', x) for x in lines.values()
    ):
        return
    for where, match in _fit(_ELAN, lines).items():
        cells, span = match['times'].split('\t'), Span(where, video)
        forms = ([c for c in cells if mark in c] for mark in (':', '.', ''))
        times = next(form for form in forms if len(form) > 1)
        unit = 'milliseconds' if times[0].isdecimal() else 'seconds'
        start, end = (clock.seconds(span, text, unit) for text in times[:2])
        yield span._replace(label=match['label'] or match['tier'], start=start, end=end)


def read_headerless(path: Path, text: list[str], options: TableOptions) -> list[Span] | None:
    """Return None for any other format. ELAN's and Audacity's files are named after their video."""
    if text[0].startswith('# Exported using VGG Image Annotator'):
        raise InputError(f"{path} is VIA's CSV export, which is not supported. Save the project.")
    if options.ignore_columns:
        return None
    lines = {f'{path}, line {n}': x.strip() for n, x in enumerate(text, 1) if not is_blank(x)}
    name = _THUMOS_FILE.fullmatch(path.stem)
    readers = (
        _thumos(name, lines) if name else (),
        _ucf_crime(lines, options.clock),
        _audacity(path.stem, lines),
        _elan(path.stem, lines, options.clock),
    )
    return next(filter(None, map(list, readers)), None)
