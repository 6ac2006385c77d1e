"""Removing unusable videos from a catalog: missing, unreadable, leaked or mislabelled ones."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ...annotations.catalog import Catalog, Clip
from ...checkpoints.hashes import sha256
from ...core.files import PathLike, fingerprint
from ...core.workers import map_in_parallel
from .probes import Probes

_MAX_YOUTUBE_FPS = 75  # 60, plus a margin for clips that were cut at keyframes


def record_unused_files(
    catalog: Catalog, root: Path, others: Iterable[tuple[str, str]], used: Iterable[PathLike]
) -> None:
    """Add the files that are not videos to `left_out`, except those this run reads or writes."""
    known = {Path(os.path.abspath(path)) for path in used}
    catalog.left_out += [(cause, path) for cause, path in others if root / path not in known]


def drop_faulty(catalog: Catalog, faults: Mapping[str, tuple[str, str]]) -> None:
    """Remove the files in `faults`, which maps each to its cause and a message."""
    catalog.left_out += faults.values()
    for clips in catalog.subsets.values():
        clips[:] = [clip for clip in clips if clip.file not in faults]


def _is_listable(clip: Clip) -> bool:
    return not any(c in '\r\n\ufeff' or '\ud800' <= c <= '\udfff' for c in clip.file or '')


def drop_unusable(catalog: Catalog, probes: Probes, workers: int | None) -> None:
    """Remove missing, repeated and unreadable clips, and record them in `catalog.left_out`."""
    missing: dict[str, None] = {}
    faults = {}
    for clips in catalog.subsets.values():
        present: dict[object, Clip] = {}
        for clip in clips:
            key = (clip.file, clip.label, clip.times) if catalog.is_multi_label else clip.file
            if clip.file is None:
                missing[clip.name] = None
            elif present.setdefault(key, clip) is not clip:
                catalog.left_out.append(('listed twice', clip.where or clip.file))
            elif not _is_listable(clip):
                faults[clip.file] = ('badly named', f'{clip.file!a}: not one line of UTF-8')
        clips[:] = present.values()
    catalog.left_out += [('missing', name) for name in missing]

    errors = probes.open_all([file for file in catalog.files() if file not in faults], workers)
    faults |= {file: ('unreadable', message) for file, message in errors.items()}
    seconds = {clip.file: clip.seconds for clip in catalog.clips()}
    for file, (frames, *_) in sorted(probes.facts.items()):
        if (length := seconds[file]) and frames > _MAX_YOUTUBE_FPS * length:
            faults[file] = ('untrimmed', f'{file}: {frames} frames for a clip of {length} s')
    drop_faulty(catalog, faults)


def _digest(path: Path) -> str:
    return str(fingerprint(str(path))) if path.is_dir() else sha256(path)


def hash_duplicates(root: Path, files: Collection[str], workers: int | None) -> dict[str, str]:
    """Return a hash of each folder of frames, and of each file with the same size as another."""
    sizes = {file: -1 if (root / file).is_dir() else (root / file).stat().st_size for file in files}
    counts = Counter(sizes.values())
    suspects = [file for file, size in sizes.items() if counts[size] > 1]
    paths = [root / file for file in suspects]
    digests = map_in_parallel(_digest, paths, workers=workers, title='Comparing')
    return dict(zip(suspects, digests, strict=True))


def drop_leaks(catalog: Catalog, digests: Mapping[str, str]) -> None:
    """Remove training videos that are also in a validation or test list of the same split."""

    def content(clip: Clip) -> str | None:
        return digests.get(clip.file or '', clip.file)

    for name, clips in catalog.subsets.items():
        if name.startswith('train'):
            others = (name.replace('train', other) for other in ('val', 'test'))
            scored = {content(clip) for other in others for clip in catalog.subsets.get(other, ())}
            leaks = dict.fromkeys(clip.name for clip in clips if content(clip) in scored)
            catalog.left_out += [('held out, so not trained on', video) for video in leaks]
            clips[:] = [clip for clip in clips if content(clip) not in scored]


def drop_contradictions(catalog: Catalog, digests: Mapping[str, str]) -> None:
    """Remove training videos that have identical bytes but different labels."""
    clips, labels, labellings = catalog.subsets.get('train', []), defaultdict(set), defaultdict(set)
    for clip in clips:
        if clip.file and clip.file in digests:
            labels[clip.file].add((clip.label, clip.times))
    for file, own in labels.items():
        labellings[digests[file]].add(frozenset(own))
    unclear = dict.fromkeys(file for file in labels if len(labellings[digests[file]]) > 1)
    catalog.left_out += [('copies in different classes', file) for file in unclear]
    clips[:] = [clip for clip in clips if clip.file not in unclear]
