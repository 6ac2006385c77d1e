"""Turning the spans of a catalog into the stretches and samples that the lists hold."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median

from ...annotations.catalog import Catalog, Clip
from ...annotations.stretches import check_within_videos, divide_long, to_stretches
from ...core.errors import InputError
from ...video.frame_folders import FOLDER_FPS
from ...video.reader import VideoFacts

_SHORTEST_SAMPLE, _LONGEST_SAMPLE = 1.0, 5.0  # seconds


def _on_the_readers_clock(span: Clip, root: Path, frame_rate: float | None) -> Clip:
    """A folder of frames is always read at `FOLDER_FPS`, whatever rate it was taken at."""
    if not (span.times and span.file and (root / span.file).is_dir()):
        return span
    if not frame_rate:
        raise InputError(
            f'{span.where}: {span.file} is a folder of frames, which has no times. Give the '
            'frames per second as --frame-rate.'
        )
    start, end = (time * frame_rate / FOLDER_FPS for time in span.times)
    return span._replace(times=(start, end))


def cover_with_stretches(
    catalog: Catalog, root: Path, facts: Mapping[str, VideoFacts], frame_rate: float | None
) -> None:
    """Replace the spans by stretches that cover their recordings, background included."""
    seconds = {file: video.seconds for file, video in facts.items()}
    for spans in catalog.subsets.values():
        spans[:] = [_on_the_readers_clock(span, root, frame_rate) for span in spans]
    check_within_videos(catalog.clips(), seconds)
    for spans in catalog.subsets.values():
        spans[:] = to_stretches(spans, seconds)


def divide_into_samples(catalog: Catalog) -> None:
    """Give all samples about the length of a typical event, so that length betrays no label."""
    lengths = [c.times[1] - c.times[0] for c in catalog.clips() if c.label and c.times]
    seconds = min(max(median(lengths or [0]), _SHORTEST_SAMPLE), _LONGEST_SAMPLE)
    for stretches in catalog.subsets.values():
        stretches[:] = list(divide_long(stretches, seconds))
