"""Converting a skeleton pickle to a "pack", from which one entry can be read at a time.

A pack holds each entry's arrays with a JSON header that locates them; then a table of the
headers, sorted by the hash of their names; then the number of entries and a magic string.
"""

import ctypes
import hashlib
import io
import json
import mmap
import os
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock

from ..core.atomic import atomic_path
from ..core.cache import cache_folder
from ..core.errors import InputError
from ..core.files import file_stamp, hash_of
from .entries import Fields, fields_of
from .files import read_pickle
from .names import normalise_path

IN_MEMORY_BYTES = 16 << 20  # smaller files are packed in memory instead of cached on disk

_MAGIC = b'msrfsk03'


def _hash(name: str) -> int:
    return hash_of(name.casefold()) >> 1  # leaves room to add 1 in an int64


def _named_annotations(path: Path) -> Iterator[tuple[str, Any]]:
    content = read_pickle(path)
    if isinstance(content, Mapping):
        content = content.get('annotations', [content])
    if not isinstance(content, list | tuple):
        raise InputError(f'{path} is not a skeleton file: it holds no list of annotations.')
    for number, annotation in enumerate(content):
        known = annotation if isinstance(annotation, Mapping) else {}
        if isinstance(known.get('frame_dir'), str | int):
            yield normalise_path(str(known['frame_dir'])), annotation
        elif isinstance(known.get('filename'), str):
            yield normalise_path(os.path.splitext(known['filename'])[0]), annotation
        else:
            raise InputError(f'{path} is not a skeleton file: entry {number} has no frame_dir.')


def _write_pack(path: Path, out: IO[bytes]) -> None:
    def append(content: bytes) -> int:
        start = out.tell()
        out.write(content)
        out.write(bytes(-len(content) % 8))
        return start

    table = []
    for name, annotation in _named_annotations(path):
        locations = {
            key: (array.shape, array.dtype.str, append(array.tobytes()))
            for key, array in fields_of(annotation, f'{name} in {path}').items()
        }
        header = json.dumps([name, locations]).encode()
        table.append((_hash(name), append(header), len(header)))
    append(np.array(sorted(table), '<i8').T.tobytes())
    append(len(table).to_bytes(8) + _MAGIC)


def _memory_map(cache: Path) -> mmap.mmap | None:
    """Memory-map a pack. Return None if it is missing or truncated."""
    if not cache.is_file() or not cache.stat().st_size:
        return None
    with cache.open('rb') as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return content if content[-8:] == _MAGIC else None


def _cached_pack(path: Path) -> mmap.mmap | None:
    """Memory-map the file's cached pack. The first process that needs it writes it."""
    folder = cache_folder('skeletons') / hashlib.sha256(bytes(path)).hexdigest()[:24]
    cache = folder / f'{"-".join(map(str, file_stamp(path)))}.pack'
    try:
        if content := _memory_map(cache):
            return content
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / 'lock'):
            if not _memory_map(cache):
                for outdated in folder.glob('*.pack'):  # including a killed writer's partial file
                    outdated.unlink()
                with atomic_path(cache) as partial, partial.open('wb') as out:
                    _write_pack(path, out)
                if platform.libc_ver()[0] == 'glibc':  # return the pickle's memory to the system
                    ctypes.CDLL(None).malloc_trim(0)
            return _memory_map(cache)
    except OSError as error:
        raise InputError(
            f'{path} needs a cache as large as itself, which cannot be written to {folder}: '
            f'{error.strerror}. Set XDG_CACHE_HOME to a writable folder with free space.'
        ) from error


class Pack:
    """The entries of one pickle. Processes share a large one through the system's page cache."""

    def __init__(self, path: Path) -> None:
        self._content: Any
        if path.stat().st_size > IN_MEMORY_BYTES:
            self._content = _cached_pack(path.resolve())
        else:
            _write_pack(path, out := io.BytesIO())
            self._content = out.getvalue()
        count = int.from_bytes(self._content[-16:-8])
        start = len(self._content) - 16 - 3 * 8 * count
        self._table = np.ndarray((3, count), '<i8', self._content, start)

    def _entry(self, row: int) -> tuple[str, Fields]:
        _, start, length = self._table[:, row]
        name, locations = json.loads(self._content[start : start + length])
        return name, {
            key: np.ndarray(shape, dtype, self._content, offset)
            for key, (shape, dtype, offset) in locations.items()
        }

    def named(self, name: str) -> list[tuple[str, Fields]]:
        """Return the stored name and the fields of each entry with this name, ignoring case."""
        key = _hash(name)
        return [self._entry(row) for row in range(*self._table[0].searchsorted([key, key + 1]))]

    def example_names(self) -> list[str]:
        return [self._entry(row)[0] for row in range(min(self._table.shape[1], 3))]
