"""Opening each video once: its length and size are remembered while its file is unchanged."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...core.atomic import atomic_path
from ...core.files import file_stamp
from ...core.workers import map_in_parallel
from ...video.errors import VideoError, as_video_error
from ...video.reader import VideoFacts, probe_video

_CHECKED = '.msrf-checked'  # JSON: each video's `file_stamp` and its `VideoFacts`


def _probe(path: str) -> tuple[tuple[int, ...], VideoFacts] | str:
    try:
        with as_video_error(path):
            return file_stamp(path), probe_video(path)
    except VideoError as error:
        return str(error)


class Probes:
    """`facts` has those of the readable videos below `root`. The prepared `folder` stores them."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._path = root, folder / _CHECKED
        self._stamps: dict[str, tuple[int, ...]] = {}
        self.facts: dict[str, VideoFacts] = {}

    def _recall(self, files: Sequence[str]) -> None:
        with suppress(OSError, ValueError, TypeError):  # then the videos are opened again
            stored = dict(json.loads(self._path.read_bytes()))
            for file in filter(stored.__contains__, files):
                stamp, facts = stored[file]
                if tuple(stamp) == file_stamp(self._root / file):
                    self._stamps[file], self.facts[file] = tuple(stamp), VideoFacts(*facts)

    def open_all(self, files: Sequence[str], workers: int | None) -> dict[str, str]:
        """Fill `facts`, and return the error message of each unreadable video."""
        self._recall(files)
        new, errors = [file for file in files if file not in self.facts], {}
        paths = [f'{self._root}/{file}' for file in new]
        results = map_in_parallel(_probe, paths, workers=workers, title='Checking')
        for file, result in zip(new, results, strict=True):
            if isinstance(result, str):
                errors[file] = result
            else:
                self._stamps[file], self.facts[file] = result
        return errors

    def save(self) -> None:
        stored = {file: (self._stamps[file], facts) for file, facts in self.facts.items()}
        with atomic_path(self._path) as partial:
            partial.write_text(json.dumps(stored))
