"""A seeded, stratified split that keeps the clips of one source on one side."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from .catalog import Clip
from .video_files import without_suffix

# How datasets and cutting tools name the clips of one recording. Group 1 is the recording.
_CLIP_NAMES = (
    r'(v_.+_g\d\d)_c\d\d',  # UCF101
    r'(.+)_[fhlu]_[cn]m_np\d_[a-z]{2}_[a-z]{3}_\d+',  # HMDB51
    r'(.{11})_\d{6}_\d{6}',  # Kinetics
    r'(.+)-Scene-\d+',  # PySceneDetect
)
_CLIP_NAME = re.compile('|'.join(_CLIP_NAMES))


def recording_of(file: str) -> str:
    """The same for clip.mov and clip.mp4 in one folder, and for known namings of clips."""
    path = without_suffix(file)
    match = _CLIP_NAME.fullmatch(path.rpartition('/')[2])
    return match[match.lastindex] if match and match.lastindex else path


def _related(clips: Sequence[Clip], digests: Mapping[str, str]) -> list[list[Clip]]:
    """Join clips that share a recording, a group or their bytes, directly or through others."""
    parents = list(range(len(clips)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first: dict[tuple[int, str], int] = {}
    for index, clip in enumerate(clips):
        file = clip.file or clip.name
        for kind, tie in enumerate((recording_of(file), clip.group, digests.get(file))):
            if tie:
                parents[root(index)] = root(first.setdefault((kind, tie), index))
    groups = defaultdict(list)
    for index, clip in enumerate(clips):
        groups[root(index)].append(clip)
    return list(groups.values())


def hold_out(
    clips: Sequence[Clip], share: float, seed: int, digests: Mapping[str, str]
) -> tuple[list[Clip], list[Clip]]:
    """Return the clips kept and about `share` of each class, never all of a class.

    Args:
        digests: Equal for files with equal bytes. Files that have no copy may be absent.
    """

    # Ranking by a hash, unlike shuffling, moves few clips across when the collection grows.
    def rank(group: list[Clip]) -> bytes:
        name = min(clip.file or clip.name for clip in group)
        return hashlib.sha256(f'{seed} {name}'.encode()).digest()

    groups = [(group, Counter(clip.label for clip in group)) for group in _related(clips, digests)]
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
