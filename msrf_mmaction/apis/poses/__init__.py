"""Extracting the skeletons of many videos."""

import hashlib
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...annotations.lists import NO_LABEL
from ...core.errors import InputError, as_input_error
from ...core.files import PathLike
from ...skeleton.estimation.estimator import Estimator
from ...skeleton.estimation.videos import estimate_video
from ...skeleton.versions import video_version
from ...video import VideoError
from .models import load_estimator
from .output import Annotation, SkeletonFolder, open_output
from .videos import Label, find_videos


@dataclass
class ExtractedPoses:
    """A summary of one extraction. Videos are given by their absolute paths."""

    out: Path
    estimated: int = 0
    reused: int = 0
    nobody: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """The error message for each video that was skipped."""


def _check_same_video(video: str, existing: Annotation, out: Path) -> None:
    other = existing['source']
    if other != video and os.path.exists(other) and not os.path.samefile(other, video):
        raise VideoError(
            f'{video}: in {out}, the name {existing["frame_dir"]} belongs to {other}. '
            'Choose another --out, or extract both in one run.'
        )


def _extract(
    video: str,
    name: str,
    label: Label,
    estimator: Estimator,
    output: SkeletonFolder,
    report: ExtractedPoses,
) -> None:
    annotation = output.get(name)
    try:
        version = video_version(video)
    except VideoError:
        if annotation and annotation['source'] == video and os.path.exists(video):
            output.remove(name)  # the video was replaced by an unreadable file
        raise
    if label is None:
        label = annotation['label'] if annotation else NO_LABEL
    metadata = {'frame_dir': name, 'label': label, 'source': video, 'source_version': version}
    if annotation and annotation['source_version'] == version:
        if any(annotation[key] != value for key, value in metadata.items()):
            output.put(annotation | metadata)
        report.reused += 1
    else:
        if annotation:
            _check_same_video(video, annotation, report.out)
            output.remove(name)
        journal = output.journal(name, version)
        try:
            annotation = estimate_video(video, estimator, journal=journal, progress=True)
        except InputError as error:  # such as too many people: skip only this video
            raise VideoError(str(error)) from error
        output.put(annotation | metadata)
        shutil.rmtree(journal, ignore_errors=True)
        report.estimated += 1
    if not annotation['keypoint_score'].any():
        report.nobody.append(video)


def extract_poses(
    sources: PathLike | Sequence[PathLike],
    *,
    out: PathLike = 'skeletons.pkl',
    root: PathLike | None = None,
    **settings: Any,
) -> ExtractedPoses:
    """Write the videos' skeletons in MMAction2's dense format. See docs/poses.md.

    A repeated call estimates only what is missing or changed. An unreadable video is reported and
    does not stop the rest.

    Args:
        sources: Videos, folders of videos, or lists.
        out: A .pkl file, or a folder for a file per video. Existing results are extended.
        root: The folder that paths in lists are relative to. By default, each list's folder.
        settings: The arguments of `load_estimator`.

    Raises:
        InputError: The sources, the model or the output cannot be used.
    """
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    if not given:
        raise InputError('Give a video, a folder or a list.')
    report = ExtractedPoses(Path(out))
    try:
        videos = find_videos([Path(source) for source in given], Path(root) if root else None)
        estimator = load_estimator(**settings)
        identity = hashlib.sha256(estimator.identity.encode()).hexdigest()[:32]
        with open_output(report.out, identity) as output:
            for video, name in tqdm(videos.names.items(), 'Poses', unit=' videos', mininterval=1):
                try:
                    _extract(video, name, videos.labels.get(name), estimator, output, report)
                except VideoError as error:
                    report.failed[video] = str(error)
                    tqdm.write(f'Skipped {error}', sys.stderr)
            output.finish(videos.splits)
    except OSError as error:
        raise as_input_error(error, out) from error
    return report
