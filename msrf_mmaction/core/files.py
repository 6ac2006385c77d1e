"""Identifying a file: cheaply by its size and times, or by a sample of its content."""

import hashlib
import os

PathLike = str | os.PathLike[str]
_CHUNK_BYTES = 16384


def file_stamp(path: PathLike) -> tuple[int, ...]:
    """Return numbers that change whenever the file is written or replaced, without reading it."""
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def hash_of(*parts: object) -> int:
    """Return a signed 64-bit hash that is the same in every process, unlike `hash`."""
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return int.from_bytes(digest.digest(), signed=True)


def fingerprint(path: str) -> int:
    """Hash the size, start, middle and end of a file, or of a folder of frames.

    For a path that cannot be read, such as an entry of a skeleton file, hash the path itself.
    """
    try:
        if os.path.isdir(path) and (names := sorted(os.listdir(path))):
            chosen = (names[0], names[len(names) // 2], names[-1])
            return hash_of(len(names), [fingerprint(os.path.join(path, name)) for name in chosen])
        if os.path.isfile(path):
            size = os.path.getsize(path)
            last, chunks = max(0, size - _CHUNK_BYTES), []
            with open(path, 'rb') as file:
                for start in (0, last // 2, last):
                    file.seek(start)
                    chunks.append(file.read(_CHUNK_BYTES))
            return hash_of(size, *chunks)
    except OSError:
        pass  # the dataset reports unreadable videos
    return hash_of(path)
