"""The names under which a video's skeletons may be stored."""

import os
import re
import unicodedata
from collections.abc import Iterator

_KINETICS = re.compile(r'([\w-]{11})_\d{6}_\d{6}', re.ASCII)


def tidy(name: str) -> str:
    """Spell a path the same way, whichever system wrote it."""
    parts = unicodedata.normalize('NFC', name).replace('\\', '/').split('/')
    return '/'.join(part for part in parts if part not in ('', '.', '..'))


def stems(name: str, *, has_suffix: bool) -> list[str]:
    """Return a file's name, then without its suffix, then its YouTube id if it is Kinetics'."""
    stem = os.path.splitext(name)[0] if has_suffix else name
    clip = _KINETICS.fullmatch(stem)
    return list(dict.fromkeys([name, stem, clip[1] if clip else stem]))


def names_of(video: str, *, has_suffix: bool) -> Iterator[str]:
    """Yield every ending of a video's path, the most telling first.

    An entry's whole name must be one of them, so `run/001` is never taken for `walk/001.mp4`.
    """
    *folders, name = tidy(os.path.abspath(video)).split('/')
    endings = stems(name, has_suffix=has_suffix)
    for first in range(len(folders) + 1):
        for ending in endings:
            yield '/'.join([*folders[first:], ending])
