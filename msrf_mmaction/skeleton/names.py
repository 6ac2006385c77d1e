"""The names under which a video's skeletons may be stored."""

import os
import re
import unicodedata
from collections.abc import Iterator

# Published skeletons drop the end of these names: Kinetics' seconds, and NTU's _rgb.
_KINETICS = re.compile(r'([\w-]{11})_0\d{5}_0\d{5}', re.ASCII)
_NTU = re.compile(r'(S\d{3}C\d{3}P\d{3}R\d{3}A\d{3})_rgb', re.IGNORECASE)


def normalise_path(name: str) -> str:
    """Normalise a path's separators and Unicode form, so that it is equal on every system."""
    parts = unicodedata.normalize('NFC', name).replace('\\', '/').split('/')
    return '/'.join(part for part in parts if part not in ('', '.', '..'))


def stems(name: str, *, has_suffix: bool) -> list[str]:
    """Return a file's name, then without its suffix, then as Kinetics or NTU would name it."""
    stem = os.path.splitext(name)[0] if has_suffix else name
    clip = _KINETICS.fullmatch(stem) or _NTU.fullmatch(stem)
    return list(dict.fromkeys([name, stem, clip[1] if clip else stem]))


def names_of(video: str, *, has_suffix: bool) -> Iterator[str]:
    """Yield every trailing part of a video's path, the longest first.

    An entry's whole name must be one of them, so `run/001` is never taken for `walk/001.mp4`.
    """
    *folders, name = normalise_path(os.path.abspath(video)).split('/')
    endings = stems(name, has_suffix=has_suffix)
    for first in range(len(folders) + 1):
        for ending in endings:
            yield '/'.join([*folders[first:], ending])
