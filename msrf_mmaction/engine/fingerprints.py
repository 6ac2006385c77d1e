"""Numbers that identify a dataset's videos wherever they lie, and that reveal no names."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

_CHUNK_BYTES = 16384
_THREADS = 16  # on a network drive, reading is mostly waiting


class Fingerprints(NamedTuple):
    videos: dict[str, int]  # by path
    samples: set[int]  # of each video together with its label


_known: WeakKeyDictionary[Any, Fingerprints] = WeakKeyDictionary()


def _hash(*parts: object) -> int:
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return int.from_bytes(digest.digest(), signed=True)


def fingerprint(path: str) -> int:
    """Hash the size, start, middle and end of a file, or of a folder of frames.

    What cannot be read here, such as an entry of a skeleton file, is known by its name.
    """
    try:
        if os.path.isdir(path) and (names := sorted(os.listdir(path))):
            chosen = (names[0], names[len(names) // 2], names[-1])
            return _hash(len(names), [fingerprint(os.path.join(path, name)) for name in chosen])
        if os.path.isfile(path):
            size = os.path.getsize(path)
            last, chunks = max(0, size - _CHUNK_BYTES), []
            with open(path, 'rb') as file:
                for start in (0, last // 2, last):
                    file.seek(start)
                    chunks.append(file.read(_CHUNK_BYTES))
            return _hash(size, *chunks)
    except OSError:
        pass  # the dataset reports unreadable videos
    return _hash(path)


def fingerprints_of(dataset: Any) -> Fingerprints:
    """They are empty for a dataset that does not list videos as MMAction2's do."""
    if not hasattr(dataset, 'get_data_info'):
        return Fingerprints({}, set())
    if dataset not in _known:
        labelled = {
            (str(path), str(np.asarray(info.get('label')).tolist()))
            for info in map(dataset.get_data_info, range(len(dataset)))
            if (path := info.get('filename') or info.get('frame_dir'))
        }
        paths = sorted({path for path, _ in labelled})
        videos = dict.fromkeys(paths, 0)
        with ThreadPoolExecutor(_THREADS) as pool:
            shares = (paths[start::_THREADS] for start in range(_THREADS))
            for found in pool.map(lambda share: {p: fingerprint(p) for p in share}, shares):
                videos.update(found)
        samples = {_hash(videos[path], label) for path, label in labelled}
        _known[dataset] = Fingerprints(videos, samples)
    return _known[dataset]
