"""Finding the videos under a folder, and the file that an annotation refers to."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ..core.errors import InputError
from ..video import VideoError, check_video
from ..video.frame_folders import PICTURES, frame_names

SUFFIXES = (
    *('3g2', '3gp', 'asf', 'avi', 'dav', 'divx', 'dv', 'f4v', 'flv', 'gif', 'h264', 'h265', 'hevc'),
    *('m2ts', 'm2v', 'm4v', 'mjpeg', 'mjpg', 'mkv', 'mod', 'mov', 'mp4', 'mpeg', 'mpg', 'mts'),
    *('mxf', 'ogv', 'qt', 'rm', 'rmvb', 'ts', 'vob', 'webm', 'wmv', 'y4m'),
)
MAX_VIDEOS = 5_000_000
REPACK_JOURNAL = '.msrf-repacked'

# 264 and 265 are not in SUFFIXES, because in a line of a table they may end a number.
_DOTTED = tuple(f'.{suffix}' for suffix in (*SUFFIXES, '264', '265'))
# Files with these suffixes are not videos, so they are never opened.
_NEVER_VIDEOS = (
    *PICTURES,
    *('.csv', '.gz', '.json', '.md', '.npy', '.npz', '.pdf', '.pkl', '.pth', '.py', '.rar', '.srt'),
    *('.tar', '.txt', '.wav', '.xlsx', '.xml', '.zip'),
)
# These may decode, but they duplicate another video or hold only its start.
_SPARE_COPIES = ('.bak', '.crdownload', '.lrf', '.lrv', '.part', '.tmp', '~')
# A video's name may start with a dot, so only these known prefixes are skipped.
_SYSTEM_FILES = ('._', '.partial-', '.pending-', '.trashed-', '.msrf-', '.DS_Store', 'Thumbs.db')
_SYSTEM_FOLDERS = ('__MACOSX', '@eaDir', '$RECYCLE.BIN', 'System Volume Information', 'lost+found')
_FRAMES = 'folder of frames'
_STILLS = re.compile(r'thumb(nail)?s?|screenshots?|posters?|previews?', re.IGNORECASE)
# Label Studio prefixes uploads with 8 random characters. Outside upload/, 8 digits may be a date.
_UPLOAD = re.compile(r'(?:.*\bupload/(?:\d+/)?\w{8}|(?!\d{8})[0-9a-f]{8})-([^/]+)')


def is_video_name(name: str) -> bool:
    return name.lower().endswith(_DOTTED)


def without_suffix(name: str) -> str:
    return name.rpartition('.')[0] if is_video_name(name) else name


def _why_not_a_video(entry: os.DirEntry[str]) -> str | None:
    name = entry.name.lower()
    if entry.name.startswith(_SYSTEM_FILES):
        return 'hidden or system file'
    if is_video_name(name):
        return None
    if name.endswith(_SPARE_COPIES):
        return 'preview, backup or unfinished download'
    with suppress(VideoError):
        # FFmpeg reads a picture as a video of one frame.
        if not name.endswith(_NEVER_VIDEOS) and check_video(entry.path) > 1:
            return None
    return 'not a video'


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[tuple[str | None, str]]:
    """Yield (cause, path) pairs. The cause says why a path is skipped, and is None for a video."""
    real = os.path.realpath(folder)
    if real in ancestors:  # a link back up the tree
        return
    causes, holds_clips = {}, False
    with os.scandir(folder) as entries:
        for entry in entries:
            path = prefix + entry.name
            if not entry.is_dir():
                causes[entry.name] = _why_not_a_video(entry)
            elif entry.name.startswith('.') or entry.name in _SYSTEM_FOLDERS:
                yield 'hidden or system file', f'{path}/'
            elif os.path.exists(os.path.join(entry.path, REPACK_JOURNAL)):
                yield 'repacked copies', f'{path}/'
            elif _STILLS.fullmatch(entry.name) and _holds_only_pictures(entry.path):
                yield 'thumbnails', f'{path}/'
            else:
                for cause, found in _walk(entry.path, f'{path}/', ancestors | {real}):
                    holds_clips |= cause in (None, _FRAMES)
                    yield cause, found
    # Next to videos or above them, pictures are thumbnails.
    if not holds_clips and all(causes.values()) and len(frame_names(causes)) > 1:
        yield _FRAMES, prefix.removesuffix('/') or '.'
        causes = {name: why for name, why in causes.items() if not name.lower().endswith(PICTURES)}
    yield from ((cause, prefix + name) for name, cause in causes.items())


def _holds_only_pictures(folder: str) -> bool:
    return all(name.lower().endswith(PICTURES) for name in os.listdir(folder))


def scan_folder(root: Path) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the videos below `root`, and a (cause, path) pair for each other file. Follows links.

    Both are sorted and relative to `root`. A file with an unknown suffix is a video if it decodes,
    and so is a folder of frames. If `root` itself is one, its path is '.'.
    """
    if not root.is_dir():
        raise InputError(f'{root} is not a folder. Give the folder that holds the videos.')
    videos, frame_folders, skipped = [], [], []
    for cause, path in _walk(str(root), '', frozenset()):
        if cause == _FRAMES:
            frame_folders.append(path)
        elif cause:
            skipped.append((cause, path))
        else:
            videos.append(path)
        if max(len(videos) + len(frame_folders), len(skipped)) > MAX_VIDEOS:
            raise InputError(f'{root} holds more than {MAX_VIDEOS:,} files, which is the limit.')
    # Both jump/a/ and frames/jump/a/ were extracted from videos/jump/a.mp4.
    sources = {_tails(without_suffix(video))[-2:][0] for video in videos if frame_folders}
    for path in frame_folders:
        if sources.isdisjoint(_tails(path)):
            videos.append(path)
        else:
            skipped.append(('frames of a video that is used', f'{path}/'))
    skipped.sort()
    if not videos:
        examples = ''.join(f'\n  {cause}: {path}' for cause, path in skipped[:5])
        raise InputError(f'{root} holds no videos.{examples}')
    return sorted(videos), skipped


def list_videos(root: Path) -> list[str]:
    """Return the sorted paths, relative to `root`, of the videos below it."""
    return scan_folder(root)[0]


def with_plain_spaces(name: str) -> str:
    """Replace non-breaking and other unusual spaces, and remove zero-width ones."""
    return re.sub(r'\s', ' ', re.sub('[\u200b\u2060]', '', name))


def _key(name: str) -> str:
    return unicodedata.normalize('NFC', without_suffix(with_plain_spaces(name))).casefold()


def _tails(path: str) -> list[str]:
    parts = path.split('/')
    return ['/'.join(parts[start:]) for start in range(len(parts))]


def _upload_key(name: str) -> str:
    """Label Studio turns an upload's spaces into underscores and drops its punctuation."""
    return re.sub(r'[^-\w.]', '', _key(posixpath.basename(name)).replace(' ', '_'))


class VideoFinder:
    """Finds a file by name, ignoring case, Unicode form, spacing, suffix and outer folders."""

    def __init__(self, files: list[str]) -> None:
        self._files = set(files)
        self._by_path: defaultdict[str, list[str]] = defaultdict(list)
        self._by_tail: defaultdict[str, list[str]] = defaultdict(list)
        for file in files:
            stem = file if is_video_name(file) else posixpath.splitext(file)[0]
            for spelling in {file, stem}:  # the key drops only the usual suffixes
                whole, *tails = _tails(_key(spelling))
                self._by_path[whole].append(file)
                for tail in tails:
                    self._by_tail[tail].append(file)

    @cached_property
    def _by_upload_key(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in sorted(self._files):
            files[_upload_key(file)].append(file)
        return files

    def find(self, name: str) -> list[str]:
        """Return the files that fit `name` best: none, one, or several if it is ambiguous."""
        # Labelling tools export URLs, such as /data/local-files/?d=my%20clip.mp4.
        path = unquote(name.rpartition('?d=')[2])
        found = self._find_path(name) or ([] if path == name else self._find_path(path))
        if not found and (upload := _UPLOAD.fullmatch(path)):
            return self._find_path(upload[1]) or self._by_upload_key.get(_upload_key(upload[1]), [])
        return found

    def _find_path(self, name: str) -> list[str]:
        for spelling in (name, name := posixpath.normpath(name.replace('\\', '/'))):
            if spelling in self._files:
                return [spelling]
        whole, *tails = _tails(_key(name))
        # A name may include folders above the root. The rest must then be a file's whole path,
        # or a missing jump/1.mp4 would match run/1.mp4.
        found = (
            self._by_path.get(whole)
            or self._by_tail.get(whole)
            or next((self._by_path[tail] for tail in tails if tail in self._by_path), [])
        )
        suffix = posixpath.splitext(name)[1].lower()
        return [file for file in found if file.lower().endswith(suffix)] or found
