"""A skeleton pickle, laid out so that one entry can be read without loading the rest.

A pack is the arrays of each entry and a JSON header that locates them; then a table of the
headers, sorted by the hash of their names; then the number of entries and a mark.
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
from .entries import Fields, fields_of
from .files import read_pickle
from .names import tidy

IN_MEMORY_BYTES = 16 << 20  # a file this small is not worth a place in the cache

_MARK = b'msrfsk02'


def _hash(name: str) -> int:
    text = name.casefold().encode(errors='surrogatepass')
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 1


def _named_annotations(path: Path) -> Iterator[tuple[str, Any]]:
    content = read_pickle(path)
    if isinstance(content, Mapping):
        content = content.get('annotations', [content])
    if not isinstance(content, list | tuple):
        raise InputError(f'{path} is not a skeleton file: it holds no list of annotations.')
    for number, annotation in enumerate(content):
        known = annotation if isinstance(annotation, Mapping) else {}
        if isinstance(known.get('frame_dir'), str | int):
            yield tidy(str(known['frame_dir'])), annotation
        elif isinstance(known.get('filename'), str):
            yield tidy(os.path.splitext(known['filename'])[0]), annotation
        else:
            raise InputError(f'{path} is not a skeleton file: entry {number} has no frame_dir.')


def _write_pack(path: Path, out: IO[bytes]) -> None:
    def put(content: bytes) -> int:
        start = out.tell()
        out.write(content)
        out.write(bytes(-len(content) % 8))
        return start

    table = []
    for name, annotation in _named_annotations(path):
        places = {
            key: (array.shape, array.dtype.str, put(array.tobytes()))
            for key, array in fields_of(annotation, f'{name} in {path}').items()
        }
        header = json.dumps([name, places]).encode()
        table.append((_hash(name), put(header), len(header)))
    put(np.array(sorted(table), '<i8').T.tobytes())
    put(len(table).to_bytes(8) + _MARK)


def _mapped(cache: Path) -> mmap.mmap | None:
    """Map a pack, unless it is absent or was cut short."""
    if not cache.is_file() or not cache.stat().st_size:
        return None
    with cache.open('rb') as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return content if content[-8:] == _MARK else None


def _cached_pack(path: Path, version: tuple[int, ...]) -> mmap.mmap | None:
    """Map the file's pack. Of all the processes that want it, the first writes it."""
    folder = cache_folder('skeletons') / hashlib.sha256(bytes(path)).hexdigest()[:24]
    cache = folder / f'{"-".join(map(str, version))}.pack'
    try:
        if content := _mapped(cache):
            return content
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / 'lock'):
            if not _mapped(cache):
                for outdated in folder.glob('*.pack'):  # with what a killed writer left
                    outdated.unlink()
                with atomic_path(cache) as partial, partial.open('wb') as out:
                    _write_pack(path, out)
                if platform.libc_ver()[0] == 'glibc':  # it would keep what the pickle took
                    ctypes.CDLL(None).malloc_trim(0)
            return _mapped(cache)
    except OSError as error:
        raise InputError(
            f'{path} needs a cache of its own size, but {folder} cannot take it: {error.strerror}. '
            'Set XDG_CACHE_HOME to a writable folder with room.'
        ) from error


class Pack:
    """The entries of one pickle. Processes share a large one through the system's page cache."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        self._content: Any
        if status.st_size > IN_MEMORY_BYTES:
            version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            self._content = _cached_pack(path.resolve(), version)
        else:
            _write_pack(path, out := io.BytesIO())
            self._content = out.getvalue()
        count = int.from_bytes(self._content[-16:-8])
        start = len(self._content) - 16 - 3 * 8 * count
        self._table = np.ndarray((3, count), '<i8', self._content, start)

    def _entry(self, row: int) -> tuple[str, Fields]:
        _, start, length = self._table[:, row]
        name, places = json.loads(self._content[start : start + length])
        return name, {
            key: np.ndarray(shape, dtype, self._content, offset)
            for key, (shape, dtype, offset) in places.items()
        }

    def named(self, name: str) -> list[tuple[str, Fields]]:
        """Return the entries of this name in any letter case, each with its own spelling."""
        key = _hash(name)
        return [self._entry(row) for row in range(*self._table[0].searchsorted([key, key + 1]))]

    def some_names(self) -> list[str]:
        return [self._entry(row)[0] for row in range(min(self._table.shape[1], 3))]
