"""Finding a video's entry in a skeleton file or in a folder of them."""

import filecmp
import functools
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.files import PathLike, file_stamp
from .entries import Entry, Fields, fields_of
from .files import read_pickle
from .names import names_of, normalise_path, stems
from .pack import Pack


class _Folder:
    """A folder with one file per video, `<name>.pkl`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listings: dict[Path, dict[str, str]] = {}

    def _find_ignoring_case(self, name: str) -> Path | None:
        path = self.path
        for part in name.casefold().split('/'):
            if path not in self._listings:
                children = os.listdir(path) if path.is_dir() else []
                self._listings[path] = {
                    normalise_path(child).casefold(): child for child in children
                }
            if part not in self._listings[path]:
                return None
            path /= self._listings[path][part]
        return path

    def find(self, names: list[str]) -> tuple[str, Fields] | None:
        files = [f'{name}.pkl' for name in names]
        exact = filter(os.path.isfile, (f'{self.path}/{file}' for file in files))
        # Listing a large folder is slow, so it is the last resort.
        file = next(exact, None) or next(filter(None, map(self._find_ignoring_case, files)), None)
        return (str(file), fields_of(read_pickle(file), str(file))) if file else None

    def hint(self, name: str) -> str:
        return f"Expected {name}.pkl there, or in subfolders named like the video's folders."


class _File:
    """One file for all videos, or Kinetics' index file, whose joints are in a separate folder."""

    def __init__(self, path: Path, keypoint_folder: str | None) -> None:
        self.path = path
        self._pack = Pack(path)
        self._keypoint_folder = keypoint_folder

    def find(self, names: list[str]) -> tuple[str, Fields] | None:
        for wanted in names:
            if found := self._pack.named(wanted):
                (name, fields), *others = [hit for hit in found if hit[0] == wanted] or found
                if not all(_fields_equal(fields, other) for _, other in others):
                    raise InputError(
                        f'{self.path} has {1 + len(others)} different entries named {wanted}. '
                        'Name each by its path below the video folder, such as class/video.'
                    )
                return f'{name} in {self.path}', self._with_joints(name, fields)
        return None

    def _with_joints(self, name: str, fields: Fields) -> Fields:
        if 'keypoint' in fields or 'frame_inds' not in fields:
            return fields
        usual = self.path.with_name('kpfiles')
        folder = Path(self._keypoint_folder or (usual if usual.is_dir() else self.path.parent))
        if not (found := _Folder(folder).find([name])):
            raise InputError(
                f'{self.path} is an index, and the joints of {name} are not in '
                f'{folder / name}.pkl. Put the per-video files in a folder called kpfiles beside '
                "the index, or set LoadSkeleton's keypoint_folder."
            )
        return fields | found[1]

    def hint(self, name: str) -> str:
        return (
            f"Expected an entry whose frame_dir is {name!r}, with or without the video's folders "
            f'before it. The file has names such as {self._pack.example_names()}.'
        )


def _fields_equal(one: Fields, other: Fields) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@functools.lru_cache(maxsize=8)
def _open_cached(path: str, keypoint_folder: str | None, stamp: object) -> _File | _Folder:
    return _Folder(Path(path)) if os.path.isdir(path) else _File(Path(path), keypoint_folder)


class SkeletonSource:
    """A skeleton file or folder. Opening it again is cheap while it is unchanged."""

    def __init__(self, path: PathLike, keypoint_folder: str | None = None) -> None:
        try:
            stamp = file_stamp(path)
        except OSError as error:
            raise InputError(
                f'{path}: cannot read the skeletons: {error.strerror}. To extract skeletons, run '
                '`msrf poses`.'
            ) from error
        if not (os.path.isdir(path) or os.path.isfile(path)):
            raise InputError(f'{path} is neither a skeleton file nor a folder.')
        self.path = os.path.realpath(path)
        self.unresolved_path = os.path.abspath(path)  # an index's kpfiles lie beside this
        self._store = _open_cached(self.unresolved_path, keypoint_folder, (self.path, stamp))

    def entry(self, video: str, *, has_suffix: bool = True) -> Entry:
        """Return the skeletons of a video file or, without `has_suffix`, a folder of frames."""
        names = list(names_of(video, has_suffix=has_suffix))
        if not (found := self._store.find(names)):
            raise InputError(
                f'{video} has no skeletons in {self._store.path}. {self._store.hint(names[-1])} '
                'To extract skeletons, run `msrf poses`.'
            )
        return Entry.from_fields(found[1], found[0])

    def check_distinct(self, videos: Iterable[str]) -> None:
        """Refuse different videos that would get one entry because their stems are equal."""
        by_stem = defaultdict(list)
        for video in dict.fromkeys(videos):
            by_stem[stems(os.path.basename(video), has_suffix=True)[-1].casefold()].append(video)
        owners: dict[str, str] = {}
        for video in (video for group in by_stem.values() if len(group) > 1 for video in group):
            found = os.path.isfile(video) and self._store.find([*names_of(video, has_suffix=True)])
            if not found:
                continue
            owner = owners.setdefault(found[0], video)
            if owner != video and not filecmp.cmp(owner, video, shallow=False):
                raise InputError(
                    f'{owner} and {video} would both get the skeletons {found[0]}. Name each '
                    'entry by its path below the video folder, such as class/video.'
                )
