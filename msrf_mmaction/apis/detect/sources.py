"""Turning what the user names into videos whose frames can be read."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ...annotations.video_files import list_videos
from ...core.addresses import without_secrets
from ...core.errors import InputError
from ...video.live import live_frames
from ...video.live_inputs import LiveInput
from ...video.sequential import LazyFrame, array_frames, file_frames
from ..predict.results import Failure

_ARRAYS = 'frames'  # the `video` of events in an iterator of arrays


class Source(NamedTuple):
    name: str
    is_live: bool
    parts: Callable[[], Iterable[Iterator[LazyFrame]]]
    """Opens it, and gives its frames: in one part, or in one for each connection to a stream."""


def _file(path: str) -> Source:
    return Source(path, False, lambda: [file_frames(path)])


def _named(name: str, stop: threading.Event, reconnect: float) -> list[Source]:
    if live := LiveInput.named(name):
        return [Source(live.name, True, partial(live_frames, live, stop, reconnect))]
    if os.path.isdir(name):
        return [_file(os.path.join(name, video)) for video in list_videos(Path(name))]
    if not os.path.isfile(name):
        raise InputError(f'{without_secrets(name)}: there is no such video or folder.')
    return [_file(name)]


def find_sources(
    given: Any, *, fps: float | None, stop: threading.Event, reconnect: float
) -> tuple[list[Source], list[Failure]]:
    """Return the files, then the live source if there is one, and what could not be found."""
    items = iter([given] if isinstance(given, str | os.PathLike | int) else given)
    if (first := next(items, None)) is None:
        return [], []
    items = chain([first], items)
    if not isinstance(first, str | os.PathLike | int):
        if fps is None or not 0 < fps < math.inf:
            raise InputError('Arrays have no times. Give their frames per second as fps=N.')
        return [Source(_ARRAYS, True, lambda: [array_frames(items, fps, _ARRAYS)])], []
    sources, failures = [], []
    for name in dict.fromkeys(str(i) if isinstance(i, int) else os.fspath(i) for i in items):
        if name.endswith('.pth'):  # a pattern matched several, and the first may be wrong
            raise InputError(f'{without_secrets(name)} is a checkpoint. Name one model only.')
        try:
            sources += _named(name, stop, reconnect)
        except InputError as error:
            failures.append(Failure(without_secrets(name), str(error)))
        except OSError as error:
            shown = without_secrets(name)
            failures.append(Failure(shown, f'{shown}: {error.strerror}.'))
    live = [source for source in sources if source.is_live]
    if len(live) > 1:
        raise InputError('A live source may never end. Start one command for each live source.')
    return [*{s.name: s for s in sources if not s.is_live}.values(), *live], failures
