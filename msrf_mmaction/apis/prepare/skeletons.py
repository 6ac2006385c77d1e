"""Leaving out videos with missing or mismatched skeletons, and detecting the joint layout."""

from collections import Counter
from collections.abc import Mapping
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
from ...video.reader import VideoFacts
from .checks import drop_faulty

Fault = tuple[str, str]  # the cause, and a message that names the video
_MISMATCH = 'with skeletons that do not fit'


class _Match(NamedTuple):
    joints: int
    same_length: bool
    shows_somebody: bool
    is_unchanged: bool | None  # since `msrf poses` read the video; None if that is not recorded


def _try_skeletons(skeletons: str, job: tuple[str, VideoFacts]) -> _Match | Fault:
    """Make the checks that `LoadSkeleton` makes, without decoding the frames."""
    video, (frames, seconds, width, height) = job
    try:
        entry = SkeletonSource(skeletons).entry(video)
    except InputError as error:
        return 'without skeletons', str(error)
    try:
        entry.check_video(video, (height, width))
        rate = entry.rate(video, frames, fps=frames / seconds)
        entry.poses(np.zeros(1), entry.shape)
        same_length = lengths_agree(frames * rate, entry.total_frames)
        is_unchanged = has_content_of(video, entry.source_version) if entry.source_version else None
        return _Match(entry.joints, same_length, bool((entry.scores > 0).any()), is_unchanged)
    except InputError as error:
        return _MISMATCH, str(error)


def _outliers(matches: dict[str, _Match], joints: int) -> dict[str, Fault]:
    # A changed video was either replaced or re-encoded. Re-encoding changes the whole dataset, so
    # if most videos are unchanged, the changed ones were replaced.
    are_originals = 2 * sum(bool(m.is_unchanged) for m in matches.values()) > len(matches)
    faults = {}
    for file, match in matches.items():
        if match.joints != joints:
            faults[file] = _MISMATCH, f'{file} has {match.joints} joints, but most have {joints}.'
        elif are_originals and match.is_unchanged is False:
            faults[file] = _MISMATCH, f'{file} has changed since `msrf poses` read it. Rerun it.'
    return faults


def drop_without_skeletons(
    catalog: Catalog,
    root: Path,
    facts: Mapping[str, VideoFacts],
    skeletons: SkeletonSource,
    workers: int | None,
) -> str | dict[str, Any] | None:
    """Remove videos without usable skeletons, and return the layout for `RenderSkeleton`."""
    videos = {file: f'{root}/{file}' for file in catalog.files()}
    if not videos:
        return None
    skeletons.check_distinct(videos.values())
    work = partial(_try_skeletons, skeletons.unresolved_path)
    jobs = [(path, facts[file]) for file, path in videos.items()]
    results = map_in_parallel(work, jobs, workers=workers, title='Skeletons')
    by_file = dict(zip(videos, results, strict=True))
    matches = {file: result for file, result in by_file.items() if isinstance(result, _Match)}
    faults = {file: result for file, result in by_file.items() if not isinstance(result, _Match)}
    if not matches:
        _, report = min(faults.values(), key=lambda fault: fault[0] != _MISMATCH)
        raise InputError(f'No video in {root} has usable skeletons. {report}')
    if not any(match.shows_somebody for match in matches.values()):
        raise InputError(f'{skeletons.path} has no joints for any video: every score is 0.')
    [(joints, _)] = Counter(match.joints for match in matches.values()).most_common(1)
    drop_faulty(catalog, faults | _outliers(matches, joints))

    if inexact := sum(not match.same_length for match in matches.values()):
        catalog.notes.append(
            f'{inexact:,} videos are a little longer or shorter than their published skeletons, '
            'and are joined to them by the time from the start. `msrf poses` makes exact ones.'
        )
    if layout := detect_layout(sample_poses(skeletons, [videos[f] for f in matches], joints)):
        catalog.notes.append(f'The skeletons have {joints} joints, in the layout {layout!r}.')
        return layout
    catalog.notes.append(
        f'No known layout has {joints} joints, so the full recipe draws them as dots. To join '
        'them with lines, list the limbs in each RenderSkeleton of its config.'
    )
    return {'joints': joints, 'limbs': []}
