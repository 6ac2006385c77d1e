"""The indexes of recently read files, within a fixed amount of memory."""

import threading
from collections import OrderedDict

from .index import FrameIndex
from .track import VideoSource

_BUDGET_BYTES = 8 << 20
_BYTES_PER_ENTRY = 1500  # the Python objects around the arrays

Key = tuple[str | int, ...]


def key_of(source: VideoSource) -> Key:
    """Identify a local file in a way that changes when it is rewritten or replaced."""
    status = source.status()
    return source.name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _weight(index: FrameIndex) -> int:
    columns = index.packets, index.timing.edges, *index.keyframes
    return _BYTES_PER_ENTRY + sum(column.nbytes for column in columns if column is not None)


class IndexCache:
    """Forgets the least recently used index first."""

    def __init__(self, budget: int = _BUDGET_BYTES) -> None:
        self._budget = budget
        self._used = 0
        self._entries: OrderedDict[Key, FrameIndex] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key) -> FrameIndex | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Key, index: FrameIndex) -> None:
        with self._lock:
            if key in self._entries:
                self._used -= _weight(self._entries.pop(key))
            self._entries[key] = index
            self._used += _weight(index)
            while self._used > self._budget and len(self._entries) > 1:
                self._used -= _weight(self._entries.popitem(last=False)[1])

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._used = 0


recent_indexes = IndexCache()
