"""Removing unusable videos from a catalog: missing, unreadable, leaked or mislabelled ones."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ...annotations.catalog import Catalog, Clip
from ...checkpoints.hashes import sha256
from ...core.files import PathLike
from ...core.workers import map_in_parallel
from ...video import VideoError, check_video

_MAX_YOUTUBE_FPS = 75  # 60, plus a margin for clips that were cut at keyframes


def record_unused_files(
    catalog: Catalog, root: Path, others: Iterable[tuple[str, str]], used: Iterable[PathLike]
) -> None:
    """Add the files that are not videos to `left_out`, except those this run reads or writes."""
    known = {Path(os.path.abspath(path)) for path in used}
    catalog.left_out += [(cause, path) for cause, path in others if root / path not in known]


def _frame_count_or_error(path: str) -> int | str:
    try:
        return check_video(path)
    except VideoError as error:
        return str(error)


def drop_faulty(catalog: Catalog, faults: Mapping[str, tuple[str, str]]) -> None:
    """Remove the files in `faults`, which maps each to its cause and a message."""
    catalog.left_out += faults.values()
    for clips in catalog.subsets.values():
        clips[:] = [clip for clip in clips if clip.file not in faults]


def _is_listable(clip: Clip) -> bool:
    return not any(c in '\r\n\ufeff' or '\ud800' <= c <= '\udfff' for c in clip.file or '')


def drop_unusable(catalog: Catalog, root: Path, workers: int | None) -> None:
    """Remove missing, repeated and unreadable clips, and record them in `catalog.left_out`."""
    missing: dict[str, None] = {}
    faults = {}
    for clips in catalog.subsets.values():
        present: dict[str, Clip] = {}
        for clip in clips:
            if clip.file is None:
                missing[clip.name] = None
            elif present.setdefault(clip.file, clip) is not clip:
                catalog.left_out.append(('listed twice', clip.file))
            elif not _is_listable(clip):
                faults[clip.file] = ('badly named', f'{clip.file!a}: not one line of UTF-8')
        clips[:] = present.values()
    catalog.left_out += [('missing', name) for name in missing]

    files = [file for file in catalog.files() if file not in faults]
    paths = [f'{root}/{file}' for file in files]
    results = map_in_parallel(_frame_count_or_error, paths, workers=workers, title='Checking')
    seconds = {clip.file: clip.seconds for clip in catalog.clips()}
    for file, frames in zip(files, results, strict=True):
        if isinstance(frames, str):
            faults[file] = ('unreadable', frames)
        elif (length := seconds[file]) and frames > _MAX_YOUTUBE_FPS * length:
            faults[file] = ('untrimmed', f'{file}: {frames} frames for a clip of {length} s')
    drop_faulty(catalog, faults)


def hash_duplicates(root: Path, files: Collection[str], workers: int | None) -> dict[str, str]:
    """Return the SHA-256 of each file that has the same size as another."""
    sizes = {file: (root / file).stat().st_size for file in files}
    counts = Counter(sizes.values())
    suspects = [file for file, size in sizes.items() if counts[size] > 1]
    paths = [root / file for file in suspects]
    digests = map_in_parallel(sha256, paths, workers=workers, title='Comparing')
    return dict(zip(suspects, digests, strict=True))


def drop_leaks(catalog: Catalog, digests: Mapping[str, str]) -> None:
    """Remove training videos that are also in a validation or test list of the same split."""

    def content(clip: Clip) -> str | None:
        return digests.get(clip.file or '', clip.file)

    for name, clips in catalog.subsets.items():
        if name.startswith('train'):
            others = (name.replace('train', other) for other in ('val', 'test'))
            scored = {content(clip) for other in others for clip in catalog.subsets.get(other, ())}
            leaks = [clip for clip in clips if content(clip) in scored]
            catalog.left_out += [('held out, so not trained on', clip.name) for clip in leaks]
            clips[:] = [clip for clip in clips if content(clip) not in scored]


def drop_contradictions(catalog: Catalog, digests: Mapping[str, str]) -> None:
    """Remove training videos that have identical bytes but different labels."""
    clips, labels = catalog.subsets.get('train', []), defaultdict(set)
    copies = {clip: digests[clip.file] for clip in clips if clip.file and clip.file in digests}
    for clip, digest in copies.items():
        labels[digest].add(clip.label)
    unclear = dict.fromkeys(clip for clip, digest in copies.items() if len(labels[digest]) > 1)
    catalog.left_out += [('copies in different classes', clip.name) for clip in unclear]
    clips[:] = [clip for clip in clips if clip not in unclear]
