"""Describing the shots of one video, and filling the shot cache for a list of videos."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...annotations.lists import read_list
from ...core.errors import InputError
from ...core.files import PathLike
from ...core.workers import map_in_parallel
from ...datasets.video_list import on_disk
from ...shots import CutSettings, Footage, FrameFiles, ShotCache, VideoFile
from ...shots.footage import FRAME_TEMPLATE
from ...shots.sampling import main_shot
from ...transforms import ShotEntropySampleFrames
from ...transforms.video_loading import with_suffix
from ...video import VideoError, VideoReader
from ...video.writer import write_copy

_PICTURES = '.png', '.jpg', '.jpeg', '.pdf'
_VIDEOS = '.mp4', '.mkv', '.mov', '.avi', '.webm', '.gif'


class Shot(NamedTuple):
    start: int
    stop: int
    """The frame after its last."""
    entropy: float
    main: bool
    seconds: tuple[float, float]
    """When it starts and ends."""


class VideoShots(NamedTuple):
    fps: float
    shots: list[Shot]
    reconstructed: list[int]
    clip: list[int]


class FilledCache(NamedTuple):
    folder: Path
    shot_counts: list[int]
    """For each video that could be read."""
    errors: list[str]


def _back_to_back(
    reader: VideoReader, wanted: set[int]
) -> Iterator[tuple[np.ndarray, float, float]]:
    """Yield the `wanted` frames with new times that close the gaps but keep each duration."""
    elapsed = 0.0
    for number, (frame, start, end) in enumerate(reader.timed_frames()):
        if number in wanted:
            yield frame, elapsed, elapsed + end - start
            elapsed += end - start


def describe_shots(
    video: PathLike,
    *,
    timeline: PathLike | None = None,
    reconstruct: PathLike | None = None,
    **sampling: Any,
) -> VideoShots:
    """Find a video's shots, and the frames that the sampler takes from it in test mode.

    Args:
        timeline: Where to save a plot of the shots and the sampled frames.
        reconstruct: Where to write the reconstructed video. The file must not exist.
        sampling: Arguments of `ShotEntropySampleFrames`.
    """
    for path, suffixes in ((timeline, _PICTURES), (reconstruct, _VIDEOS)):
        if path is not None and Path(path).suffix.lower() not in suffixes:
            raise InputError(f'{path}: the name must end in one of {", ".join(suffixes)}.')
    if reconstruct is not None and os.path.lexists(reconstruct):
        raise InputError(f'{reconstruct}: this file exists, and videos are never overwritten.')
    if timeline is not None and os.path.realpath(timeline) == os.path.realpath(video):
        raise InputError(f'{timeline}: the timeline would overwrite the video.')
    sampler = ShotEntropySampleFrames(test_mode=True, **sampling)
    reader = VideoReader(video)
    found = sampler.shots_of({'video_reader': reader})
    if found.total_frames != len(reader):  # the analysis decoded every frame, and met damage
        reader.rescan()
    kept, clip = sampler.reconstruct(found), sampler.sample(found)[0]
    try:
        if timeline is not None:
            from ...shots.timeline import draw_timeline  # other commands need not load Matplotlib

            draw_timeline(Path(timeline), reader, found, kept, clip)
        if reconstruct is not None:
            write_copy(reconstruct, _back_to_back(reader, set(kept.tolist())), reader)
    except OSError as error:
        path = error.filename or reconstruct or timeline
        raise InputError(f'{path}: cannot write it: {error.strerror or error}.') from error
    edges, main = found.edges.tolist(), main_shot(found)
    times = reader.timing.time_of(found.edges).round(3).tolist()
    shots = [
        Shot(edges[i], edges[i + 1], round(entropy, 4), i == main, (times[i], times[i + 1]))
        for i, entropy in enumerate(found.entropy.tolist())
    ]
    return VideoShots(reader.fps, shots, kept.tolist(), clip.tolist())


def _check_template(template: str) -> None:
    with suppress(LookupError, ValueError):
        if template.format(1) != template.format(2):
            return
    raise InputError(
        f"filename_tmpl must take a frame's number, like {FRAME_TEMPLATE!r}, not {template!r}."
    )


def _count_shots(
    cache: ShotCache, template: str, start: int, with_offset: bool, job: tuple[str, tuple[int, ...]]
) -> int | str:
    """Return the number of shots for one line of a list, or the error message."""
    path, numbers = job
    footage: Footage = VideoFile(with_suffix(path))
    if os.path.isdir(path):
        offset, count = (*(numbers if with_offset else (0, *numbers)), 0, 0)[:2]
        if not count:
            return f'{path}: this is a folder, and the list gives it no frames.'
        footage = FrameFiles(path, template, range(start + offset, start + offset + count))
    try:
        return len(cache.shots(footage).entropy)
    except VideoError as error:
        return str(error)


def fill_shot_cache(
    video_list: PathLike,
    *,
    videos: PathLike = '',
    cuts: dict[str, Any] | None = None,
    cache_dir: PathLike | None = None,
    workers: int | None = None,
    filename_tmpl: str = FRAME_TEMPLATE,
    start_index: int = 1,
    with_offset: bool = False,
) -> FilledCache:
    """Analyse every video or folder of frames in a list, unless it is cached already.

    Args:
        videos: The folder that the list's paths are relative to, like a dataset's `data_prefix`.
        filename_tmpl, start_index, with_offset: For raw frames, as in `RawframeDataset`.
    """
    if workers is not None and workers < 1:
        raise InputError(f'workers must be 1 or more, not {workers}.')
    if videos and not os.path.isdir(videos):
        raise InputError(f'{videos}: this is not a folder.')
    _check_template(filename_tmpl)
    cache = ShotCache(cache_dir, CutSettings(**cuts or {}))
    entries = read_list(video_list, multi_class=True)
    # A folder of frames may be listed several times, for different stretches.
    jobs = dict.fromkeys(
        (on_disk(os.fspath(videos), name), numbers) for _, name, numbers, *_ in entries
    )
    work = partial(_count_shots, cache, filename_tmpl, start_index, with_offset)
    results = map_in_parallel(work, list(jobs), workers=workers, title='Finding shots')
    return FilledCache(
        cache.folder,
        [result for result in results if isinstance(result, int)],
        [result for result in results if isinstance(result, str)],
    )
