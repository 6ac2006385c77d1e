"""Remembering every video that a prepared folder has listed for training.

A model may have been trained on any of them, so a later split must not put them into validation.
The small recipe also trains on the validation list. Those videos are recorded apart: they may stay
in validation, because such a model scores them by its cross-validation.
"""

import json
import posixpath
from collections.abc import Collection, Iterable
from functools import cache

from ...annotations.holdout import recording_of
from ...annotations.lists import read_list
from ...core.atomic import atomic_path
from ...core.errors import InputError
from ...core.files import fingerprint
from .layout import Layout

_HISTORY = '.msrf-trained'  # JSON: [path, fingerprint] for each video, then any mark
_CROSS_VALIDATED = 'cross-validated'  # marks a video that only the small recipe trained on


def _listed(layout: Layout, subset: str) -> set[str]:
    if not layout.list_file(subset).exists():
        return set()
    names = {entry.video for entry in read_list(layout.list_file(subset))}
    base = f'videos_{subset}/'  # lists leave this folder out of their paths
    return {base + name if (layout.originals / base / name).exists() else name for name in names}


def _trained_according_to_lists(layout: Layout, files: Collection[str]) -> set[str]:
    """Infer the history from the existing lists, allowing for videos that have since moved."""
    trained, held = _listed(layout, 'train'), _listed(layout, 'val') | _listed(layout, 'test')
    gone_trained, gone_held = (
        {posixpath.basename(name) for name in names.difference(files)} for names in (trained, held)
    )
    if not gone_trained:
        return trained
    listed_at = layout.list_file('train').stat().st_mtime_ns

    def may_have_moved(file: str) -> bool:
        name = posixpath.basename(file)
        is_old = (layout.originals / file).lstat().st_mtime_ns <= listed_at
        return name in gone_trained or (is_old and name not in gone_held)

    return trained | set(filter(may_have_moved, set(files) - trained - held))


class TrainingHistory:
    """The videos of a folder's earlier training lists, recognised by path or by content."""

    def __init__(self, layout: Layout, files: Collection[str], *, forget: bool) -> None:
        self._path = layout.folder / _HISTORY
        self._fingerprint = cache(lambda file: str(fingerprint(str(layout.originals / file))))
        self._videos: set[tuple[str, str, bool]] = set()  # true if only cross-validated
        if forget:
            return
        try:
            stored = json.loads(self._path.read_bytes())
            self._videos = {(str(file), str(key), bool(mark)) for file, key, *mark in stored}
        except FileNotFoundError:
            self._add(_trained_according_to_lists(layout, files))
        except (ValueError, TypeError) as error:
            advice = 'Delete it, and the lists next to it will show which videos were trained on.'
            raise InputError(f'{self._path} is damaged. {advice}') from error

    def _add(self, files: Iterable[str], *, cross_validated: bool = False) -> None:
        self._videos.update((file, self._fingerprint(file), cross_validated) for file in files)

    def trained_among(self, files: Iterable[str], *, cross_validated: bool = False) -> set[str]:
        """Return the `files` that were listed for training, or whose recording was.

        Args:
            cross_validated: Return those that only the small recipe trained on.
        """
        videos = [video for video in self._videos if video[2] == cross_validated]
        recordings = {recording_of(file) for file, _, _ in videos}
        fingerprints = {known for _, known, _ in videos}
        return {
            file
            for file in files
            if recording_of(file) in recordings or self._fingerprint(file) in fingerprints
        }

    def add_and_save(self, listed: Iterable[str], cross_validated: Iterable[str]) -> None:
        self._add(listed)
        self._add(cross_validated, cross_validated=True)
        stored = [[*video, *[_CROSS_VALIDATED] * mark] for *video, mark in sorted(self._videos)]
        with atomic_path(self._path) as partial:
            partial.write_text(json.dumps(stored, indent=0))
