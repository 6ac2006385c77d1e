"""Computing an iterator's next items in a background thread."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar('Item')


def prefetched(items: Iterator[Item], ahead: int = 1) -> Generator[Item, None, None]:
    """Yield the items, none of which may be None. Closing the generator stops the thread."""
    worker = ThreadPoolExecutor(1, 'msrf-prefetch')
    try:
        pending = deque(worker.submit(next, items, None) for _ in range(ahead))
        while (item := pending.popleft().result()) is not None:
            pending.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
