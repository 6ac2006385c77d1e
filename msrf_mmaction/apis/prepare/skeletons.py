"""Finding the videos whose skeletons would stop training, and the layout of the others."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...annotations.catalog import Catalog
from ...core.errors import InputError
from ...core.workers import map_in_parallel
from ...skeleton.entries import lengths_agree
from ...skeleton.layout_detection import detect_layout, sample_poses
from ...skeleton.sources import SkeletonSource
from ...skeleton.versions import has_content_of
from ...video import VideoReader
from .checks import drop_faulty, files_of

Fault = tuple[str, str]  # the cause, and a report that names the video
_MISFIT = 'with skeletons that do not fit'


class _Fit(NamedTuple):
    joints: int
    same_length: bool
    same_content: bool  # as the file that `msrf poses` read
    records_content: bool


def _try_skeletons(skeletons: str, video: str) -> _Fit | Fault:
    """Make the checks that `LoadSkeleton` makes, without decoding the frames."""
    try:
        entry = SkeletonSource(skeletons).entry(video)
    except InputError as error:
        return 'without skeletons', str(error)
    try:
        reader = VideoReader(video, remember=False)
        entry.check_video(video, reader.size[::-1])
        rate = entry.rate(video, len(reader), fps=reader.fps)
        entry.poses(np.zeros(1), entry.shape)
        return _Fit(
            entry.joints,
            same_length=lengths_agree(len(reader) * rate, entry.total_frames),
            same_content=bool(entry.source_version) and has_content_of(video, entry.source_version),
            records_content=bool(entry.source_version),
        )
    except InputError as error:
        return _MISFIT, str(error)


def _unlike_the_rest(fits: dict[str, _Fit], joints: int) -> dict[str, Fault]:
    # In a dataset that has moved, the paths no longer show which videos were replaced. If most
    # are unchanged, it is not a re-encoded copy, and so the changed ones were replaced.
    are_originals = 2 * sum(fit.same_content for fit in fits.values()) > len(fits)
    faults = {}
    for file, fit in fits.items():
        if fit.joints != joints:
            faults[file] = _MISFIT, f'{file} has {fit.joints} joints, but the others have {joints}.'
        elif are_originals and fit.records_content and not fit.same_content:
            faults[file] = _MISFIT, f'{file} has changed since `msrf poses` read it. Run it again.'
    return faults


def drop_without_skeletons(
    catalog: Catalog, root: Path, skeletons: SkeletonSource, workers: int | None
) -> str | dict[str, Any] | None:
    """Leave out the videos at which training would stop. Return `RenderSkeleton`'s layout."""
    videos = {file: f'{root}/{file}' for file in files_of(catalog)}
    if not videos:
        return None
    skeletons.check_distinct(videos.values())
    work = partial(_try_skeletons, skeletons.unresolved_path)
    results = map_in_parallel(work, list(videos.values()), workers=workers, title='Skeletons')
    fits, faults = {}, {}
    for file, result in zip(videos, results, strict=True):
        if isinstance(result, _Fit):
            fits[file] = result
        else:
            faults[file] = result
    if not fits:
        _, report = min(faults.values(), key=lambda fault: fault[0] != _MISFIT)
        raise InputError(f'No video in {root} has usable skeletons. {report}')
    [(joints, _)] = Counter(fit.joints for fit in fits.values()).most_common(1)
    drop_faulty(catalog, faults | _unlike_the_rest(fits, joints))

    if inexact := sum(not fit.same_length for fit in fits.values()):
        catalog.notes.append(
            f'{inexact:,} videos are a little longer or shorter than their published skeletons, '
            'and are joined to them by the time from the start. `msrf poses` makes exact ones.'
        )
    if layout := detect_layout(sample_poses(skeletons, [videos[file] for file in fits], joints)):
        catalog.notes.append(f'The skeletons have {joints} joints, in the layout {layout!r}.')
        return layout
    catalog.notes.append(
        f'No known layout has {joints} joints, so they are drawn as dots. To join them with '
        'lines, list the limbs in each RenderSkeleton of the config.'
    )
    return {'joints': joints, 'limbs': []}
