"""Finding the videos under a folder, and the file that an annotation means."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError

SUFFIXES = (
    *('3g2', '3gp', 'asf', 'avi', 'divx', 'dv', 'f4v', 'flv', 'gif', 'h264', 'h265', 'hevc'),
    *('m2ts', 'm2v', 'm4v', 'mjpeg', 'mkv', 'mod', 'mov', 'mp4', 'mpeg', 'mpg', 'mts', 'mxf'),
    *('ogv', 'qt', 'rm', 'rmvb', 'ts', 'vob', 'webm', 'wmv', 'y4m'),
)
MAX_VIDEOS = 5_000_000
REPACK_JOURNAL = '.msrf-repacked'

_DOTTED = tuple(f'.{suffix}' for suffix in SUFFIXES)
_DEBRIS = ('._', '.partial-', '.pending-', '.trashed-')
_SYSTEM_FOLDERS = ('__MACOSX', '@eaDir', '$RECYCLE.BIN', 'System Volume Information', 'lost+found')


def is_video_name(name: str) -> bool:
    return name.lower().endswith(_DOTTED)


def without_suffix(name: str) -> str:
    return name.rpartition('.')[0] if is_video_name(name) else name


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                # A title may start with a dot, so only known debris is passed over.
                if is_video_name(entry.name) and not entry.name.startswith(_DEBRIS):
                    yield prefix + entry.name
            elif not (
                entry.name.startswith('.')
                or entry.name in _SYSTEM_FOLDERS
                or os.path.exists(os.path.join(entry.path, REPACK_JOURNAL))
            ):
                yield from _walk(entry.path, f'{prefix}{entry.name}/', above | {real})


def list_videos(root: Path) -> list[str]:
    """Return the sorted paths, relative to `root`, of the videos below it. Follows links."""
    if not root.is_dir():
        raise InputError(f'{root} is not a folder. Give the folder that holds the videos.')
    files = []
    for file in _walk(str(root), '', frozenset()):
        files.append(file)
        if len(files) > MAX_VIDEOS:
            raise InputError(f'{root} holds more than {MAX_VIDEOS:,} videos, which is the limit.')
    if not files:
        raise InputError(f'{root} holds no videos (files named .mp4, .avi, .mov and so on).')
    return sorted(files)


def _key(name: str) -> str:
    return unicodedata.normalize('NFC', without_suffix(name)).casefold()


def _tails(path: str) -> list[str]:
    parts = path.split('/')
    return ['/'.join(parts[start:]) for start in range(len(parts))]


class VideoFinder:
    """Looks names up whatever their letter case, Unicode form, suffix and leading folders."""

    def __init__(self, files: list[str]) -> None:
        self._files = set(files)
        self._at: defaultdict[str, list[str]] = defaultdict(list)
        self._below: defaultdict[str, list[str]] = defaultdict(list)
        for file in files:
            whole, *tails = _tails(_key(file))
            self._at[whole].append(file)
            for tail in tails:
                self._below[tail].append(file)

    def find(self, name: str) -> list[str]:
        """Return the files that fit `name` best: none, one, or several if it is ambiguous."""
        for spelling in (name, name := posixpath.normpath(name.replace('\\', '/'))):
            if spelling in self._files:
                return [spelling]
        whole, *tails = _tails(_key(name))
        # A name may carry folders above the root. What is left must then be a whole path, or a
        # missing jump/1.mp4 would be taken for run/1.mp4.
        found = (
            self._at.get(whole)
            or self._below.get(whole)
            or next((self._at[tail] for tail in tails if tail in self._at), [])
        )
        suffix = posixpath.splitext(name)[1].lower()
        return [file for file in found if file.lower().endswith(suffix)] or found
