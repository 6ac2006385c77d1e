"""A seeded, stratified split that keeps the clips of one source on one side."""

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence

from scipy.cluster.hierarchy import DisjointSet

from .catalog import Clip

# How datasets and cutting tools name clips. The captured group identifies the recording.
_CLIP_NAME = re.compile(
    r'(v_.+_g\d\d)_c\d\d'  # UCF101
    r'|(.+)_[fhlu]_[cn]m_np\d_[a-z]{2}_[a-z]{3}_\d+'  # HMDB51
    r'|(.+)-Scene-\d+'  # PySceneDetect
)
_KINETICS_NAME = re.compile(r'([\w-]{11})_(0\d{5})_(0\d{5})')  # the YouTube id, start and end
_MAX_KINETICS_SECONDS = 60


def recording_of(file: str) -> str:
    """Return an id that the clips of one recording share, as do clip.mov and clip.mp4."""
    path = posixpath.splitext(file)[0]
    name = path.rpartition('/')[2]
    # Check the duration, because a camera's name, date and time of day can have the same form.
    kinetics = _KINETICS_NAME.fullmatch(name)
    if kinetics and 0 < int(kinetics[3]) - int(kinetics[2]) <= _MAX_KINETICS_SECONDS:
        return kinetics[1]
    match = _CLIP_NAME.fullmatch(name)
    return match[match.lastindex] if match and match.lastindex else path


def _related_clips(clips: Sequence[Clip], digests: Mapping[str, str]) -> list[list[Clip]]:
    """Group clips that share a recording, a group or their bytes, directly or through others."""
    related = DisjointSet(range(len(clips)))
    first: dict[tuple[int, str], int] = {}
    for index, clip in enumerate(clips):
        file = clip.file or clip.name
        for kind, key in enumerate((recording_of(file), clip.group, digests.get(file))):
            if key:
                related.merge(index, first.setdefault((kind, key), index))
    return [[clips[index] for index in sorted(indices)] for indices in related.subsets()]


def group_numbers(clips: Sequence[Clip], digests: Mapping[str, str]) -> dict[str, int]:
    """Give related files the same number, so that a cross-validation keeps them in one fold."""
    related = enumerate(_related_clips(clips, digests), 1)
    return {clip.file or clip.name: number for number, group in related for clip in group}


def hold_out(
    clips: Sequence[Clip],
    share: float,
    seed: int,
    digests: Mapping[str, str],
    trained_on: Container[str | None] = (),
) -> tuple[list[Clip], list[Clip]]:
    """Return the kept and the held-out clips: about `share` of each class, but never all of it.

    Args:
        digests: Content hashes by file. A file without a duplicate need not have one.
        trained_on: Files that are never held out. Neither are the clips related to them.
    """

    # Sorting by a hash, unlike shuffling, keeps most of the split when videos are added.
    def rank(group: list[Clip]) -> bytes:
        name = min(clip.file or clip.name for clip in group)
        return hashlib.sha256(f'{seed} {name}'.encode()).digest()

    groups = [
        (group, Counter(clip.label for clip in group))
        for group in _related_clips(clips, digests)
        if not any(clip.file in trained_on for clip in group)
    ]
    groups.sort(key=lambda entry: rank(entry[0]))
    totals = Counter(clip.label for clip in clips)
    wanted = {label: max(1, round(share * total)) for label, total in totals.items()}
    taken: Counter[str] = Counter()
    held: set[Clip] = set()

    def brings_closer(counts: Counter[str]) -> bool:
        gaps = [(wanted[label] - taken[label], count) for label, count in counts.items()]
        return sum(abs(gap) - abs(gap - count) for gap, count in gaps) > 0

    def adds_a_class(counts: Counter[str]) -> bool:
        return any(not taken[label] for label in counts)

    smallest_first = sorted(groups, key=lambda entry: len(entry[0]))
    for helps, candidates in ((brings_closer, groups), (adds_a_class, smallest_first)):
        for group, counts in candidates:
            leaves_some = all(taken[label] + counts[label] < totals[label] for label in counts)
            if group[0] not in held and leaves_some and helps(counts):
                taken.update(counts)
                held.update(group)
    return [clip for clip in clips if clip not in held], [clip for clip in clips if clip in held]
