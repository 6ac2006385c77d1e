"""Finding a video's entry in a skeleton file or in a folder of them."""

import filecmp
import functools
import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from .entries import Entry, Fields, fields_of
from .files import read_pickle
from .names import names_of, stems, tidy
from .pack import Pack


class _Folder:
    """A file per video, `<name>.pkl`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listings: dict[Path, dict[str, str]] = {}

    def _in_any_case(self, name: str) -> Path | None:
        path = self.path
        for part in name.casefold().split('/'):
            if path not in self._listings:
                children = os.listdir(path) if path.is_dir() else []
                self._listings[path] = {tidy(child).casefold(): child for child in children}
            if part not in self._listings[path]:
                return None
            path /= self._listings[path][part]
        return path

    def find(self, names: list[str]) -> tuple[str, Fields] | None:
        files = [f'{name}.pkl' for name in names]
        exact = filter(os.path.isfile, (f'{self.path}/{file}' for file in files))
        # Listing a large folder is slow, so it is the last resort.
        file = next(exact, None) or next(filter(None, map(self._in_any_case, files)), None)
        return (str(file), fields_of(read_pickle(file), str(file))) if file else None

    def hint(self, name: str) -> str:
        return f'It would be {self.path / name}.pkl, or that below the folders of its path.'


class _File:
    """A dense file, or Kinetics' index, whose joints lie in a folder."""

    def __init__(self, path: Path, keypoint_folder: str | None) -> None:
        self.path = path
        self._pack = Pack(path)
        self._keypoint_folder = keypoint_folder

    def find(self, names: list[str]) -> tuple[str, Fields] | None:
        for wanted in names:
            if found := self._pack.named(wanted):
                (name, fields), *others = [hit for hit in found if hit[0] == wanted] or found
                if not all(_same(fields, other) for _, other in others):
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
                f'{folder / name}.pkl. Put the folder of those files beside it as '
                'kpfiles, or give LoadSkeleton keypoint_folder.'
            )
        return fields | found[1]

    def hint(self, name: str) -> str:
        return (
            f'Its frame_dir would be {name!r}, alone or after the folders of its path; the file '
            f'has names such as {self._pack.some_names()}.'
        )


def _same(one: Fields, other: Fields) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@functools.lru_cache(maxsize=8)
def _opened(path: str, keypoint_folder: str | None, *_version: int) -> _File | _Folder:
    return _Folder(Path(path)) if os.path.isdir(path) else _File(Path(path), keypoint_folder)


class SkeletonSource:
    """A skeleton file or folder. Making one is cheap once the process has opened that version."""

    def __init__(self, path: str | os.PathLike[str], keypoint_folder: str | None = None) -> None:
        try:
            status = os.stat(path)
        except OSError as error:
            raise InputError(
                f'{path}: cannot read the skeletons: {error.strerror}. `msrf poses` makes them.'
            ) from error
        if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
            raise InputError(f'{path} is neither a skeleton file nor a folder.')
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        self.path = os.path.realpath(path)
        self.unresolved_path = os.path.abspath(path)  # an index's kpfiles lie beside this
        self._store = _opened(self.unresolved_path, keypoint_folder, *version)

    def entry(self, video: str, *, has_suffix: bool = True) -> Entry:
        """Return the skeletons of a video file or, without `has_suffix`, a folder of frames."""
        names = list(names_of(video, has_suffix=has_suffix))
        if not (found := self._store.find(names)):
            raise InputError(
                f'{video} has no skeletons in {self._store.path}. {self._store.hint(names[-1])} '
                '`msrf poses` extracts them.'
            )
        return Entry.from_fields(found[1], found[0])

    def check_distinct(self, videos: Iterable[str]) -> None:
        """Refuse different videos that would get one entry because their stems are equal."""
        namesakes = defaultdict(list)
        for video in dict.fromkeys(videos):
            namesakes[stems(os.path.basename(video), has_suffix=True)[-1].casefold()].append(video)
        owners: dict[str, str] = {}
        for video in (video for group in namesakes.values() if len(group) > 1 for video in group):
            found = os.path.isfile(video) and self._store.find([*names_of(video, has_suffix=True)])
            if not found:
                continue
            owner = owners.setdefault(found[0], video)
            if owner != video and not filecmp.cmp(owner, video, shallow=False):
                raise InputError(
                    f'{owner} and {video} would both get the skeletons {found[0]}. Name each '
                    'entry by its path below the video folder, such as class/video.'
                )
