"""An in-memory LRU cache of the frame indexes of recently read files."""

import threading

from cachetools import LRUCache

from . import FrameIndex

_MAX_BYTES = 8 << 20
_OVERHEAD_BYTES = 1500  # the Python objects around an index's arrays


def _size_of(index: FrameIndex) -> int:
    """Count an index as at most the whole cache, so that even the longest video's is kept."""
    arrays = index.packets, index.timing.edges, *index.keyframes
    return min(_OVERHEAD_BYTES + sum(a.nbytes for a in arrays if a is not None), _MAX_BYTES)


recent_indexes: LRUCache[object, FrameIndex] = LRUCache(_MAX_BYTES, _size_of)
recent_indexes_lock = threading.Lock()  # even a lookup reorders an LRUCache
