"""Hashes that identify a dataset's videos by their content, without storing their names."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.files import fingerprint, hash_of

_THREADS = 16  # on a network drive, reading is mostly waiting


class Fingerprints(NamedTuple):
    videos: dict[str, int]  # by path
    samples: set[int]  # of each video together with its label


_cache: WeakKeyDictionary[Any, Fingerprints] = WeakKeyDictionary()


def fingerprints_of(dataset: Any) -> Fingerprints:
    """The result is empty if the dataset does not list its videos as MMAction2's datasets do."""
    if not hasattr(dataset, 'get_data_info'):
        return Fingerprints({}, set())
    if dataset not in _cache:
        labelled = {
            (str(path), str(np.asarray(info.get('label')).tolist()))
            for info in map(dataset.get_data_info, range(len(dataset)))
            if (path := info.get('filename') or info.get('frame_dir'))
        }
        paths = sorted({path for path, _ in labelled})
        videos = dict.fromkeys(paths, 0)
        with ThreadPoolExecutor(_THREADS) as pool:
            batches = (paths[start::_THREADS] for start in range(_THREADS))
            for found in pool.map(lambda batch: {p: fingerprint(p) for p in batch}, batches):
                videos.update(found)
        samples = {hash_of(videos[path], label) for path, label in labelled}
        _cache[dataset] = Fingerprints(videos, samples)
    return _cache[dataset]
