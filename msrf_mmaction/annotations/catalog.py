"""The one record into which every kind of annotation is read, and the names of subsets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError

_SUBSET_BY_WORD = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('val', 'valid', 'validate', 'validation', 'dev'), 'val'),
    **dict.fromkeys(('test', 'testing'), 'test'),
}
SUBSETS = ('train', 'val', 'test')
Sample = tuple[str, tuple[float, float] | None]  # a file, and the times of a part of it


class Clip(NamedTuple):
    """One label on a video, or on a part of it. A video with several labels has several clips."""

    name: str  # the video, as the annotations name it
    file: str | None  # relative to the folder of videos; None if it is not there
    label: str  # the class name; empty where nothing happens in a recording
    group: str = ''  # clips of one group stay on one side of a split
    seconds: float | None = None  # the duration according to the annotations
    times: tuple[float, float] | None = None  # the start and end of the part, in seconds
    where: str = ''  # the file and line of those times


@dataclass
class Catalog:
    """Clips by subset: 'train', 'val' and 'test', or 'train_split_1' and so on."""

    subsets: dict[str, list[Clip]]
    classes: list[str]  # in the order of their numbers
    official: str | None = None  # 'ucf101', 'hmdb51' or 'kinetics'
    # The (cause, file) pairs of the files that are in no list.
    left_out: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # sentences that `msrf prepare` prints
    # Labels that may not be class names, with the error to raise unless a label map lists them.
    unclear_labels: dict[str, InputError] = field(default_factory=dict)
    # Cells that hold several labels, unless a label map lists the whole cell as one class.
    joined_labels: dict[str, list[str]] = field(default_factory=dict)
    is_multi_label: bool = False  # whether a sample may have several labels
    has_spans: bool = False  # whether labels apply to parts of recordings

    def clips(self) -> Iterator[Clip]:
        return (clip for clips in self.subsets.values() for clip in clips)

    def files(self) -> list[str]:
        return sorted({clip.file for clip in self.clips() if clip.file})


def labels_by_sample(clips: Iterable[Clip]) -> dict[Sample, list[str]]:
    """Return the labels of each video or part of one, sorted by file and time."""
    labels: dict[Sample, list[str]] = {}
    for clip in clips:
        own = labels.setdefault((clip.file or clip.name, clip.times), [])
        if clip.label and clip.label not in own:
            own.append(clip.label)
    return dict(sorted(labels.items(), key=lambda item: (item[0][0], item[0][1] or ())))


def subset_named(name: str) -> str | None:
    """Return the subset that a name such as Train, videos_val or 'Training data' means, if any."""
    return _SUBSET_BY_WORD.get(re.sub(r'[\W_]|videos?|clips?|data|set|split', '', name.lower()))


def subset_in_name(path: str) -> str | None:
    """Return the subset of a file such as kinetics_val.csv or trainlist.txt."""
    words = re.findall('[a-z]+', Path(path).stem.lower().replace('list', ' '))
    return next(filter(None, map(subset_named, reversed(words))), None)
