"""A disk cache of shot analyses, with one small file for each video.

An entry is written atomically and has a checksum, so no locks are needed. A damaged or outdated
entry fails its checksum and is computed again.
"""

import hashlib
import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.atomic import atomic_path
from ..core.cache import cache_folder
from ..core.errors import InputError
from ..core.files import PathLike
from .analysis import Shots, analyse
from .cuts import CutSettings
from .footage import Footage

_VERSION = 7  # goes up whenever the analysis or the layout of an entry changes
_CHECKSUM_BYTES = 32


class UnwritableCacheError(InputError):
    """The cache could not be written. The result of the analysis is in `shots`."""

    shots: Shots


def _encode(shots: Shots) -> bytes:
    arrays = shots.edges.astype('<i4'), shots.entropy.astype('<f4'), shots.motion.astype('<f2')
    return struct.pack('<i', len(shots.entropy)) + b''.join(array.tobytes() for array in arrays)


def _decode(data: bytes) -> Shots:
    (count,) = struct.unpack_from('<i', data)
    return Shots(
        np.frombuffer(data, '<i4', count + 1, 4),
        np.frombuffer(data, '<f4', count, 8 + 4 * count),
        np.frombuffer(data, '<f2', offset=8 + 8 * count),
    )


class ShotCache:
    """Analyses each video once, and reads the result from disk after that.

    Args:
        folder: The cache folder. By default, msrf_mmaction/shots in the user's cache folder.
    """

    def __init__(self, folder: PathLike | None = None, settings: CutSettings | None = None) -> None:
        self.folder = Path(cache_folder('shots') if folder is None else folder)
        self.folder = self.folder.expanduser().absolute()
        self.settings = settings or CutSettings()

    def shots(self, footage: Footage) -> Shots:
        # Read the stamp first, so that a video which changes meanwhile is analysed again later.
        name, stamp = footage.identity()
        key = hashlib.sha256(ascii((_VERSION, self.settings, name)).encode()).hexdigest()[:32]
        entry = os.path.join(self.folder, key[:2], key[2:])  # keeps the folders small

        def checksum(data: bytes) -> bytes:
            return hashlib.sha256(ascii((key, stamp)).encode() + data).digest()

        with suppress(OSError), open(entry, 'rb', buffering=0) as file:
            stored = file.read()
            if stored[:_CHECKSUM_BYTES] == checksum(data := stored[_CHECKSUM_BYTES:]):
                return _decode(data)
        shots = analyse(footage.thumbnails(), self.settings)
        data = _encode(shots)
        try:
            with atomic_path(entry) as partial:
                partial.write_bytes(checksum(data) + data)
        except OSError as cause:
            error = UnwritableCacheError(
                f'{self.folder}: cannot write to the cache of shots: {cause.strerror}. Name '
                'another folder with cache_dir, --cache-dir or XDG_CACHE_HOME.'
            )
            error.shots = shots
            raise error from cause
        return shots
