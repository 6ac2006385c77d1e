"""The outputs of `msrf poses`. Each records its estimator, so results are never mixed."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...core.atomic import atomic_path
from ...core.errors import InputError
from ...skeleton.files import read_pickle, write_skeletons, write_video_skeleton

Annotation = dict[str, Any]

MAX_DENSE_BYTES = 8 << 30  # a single file is written and loaded whole
_STATE_FOLDER = '.msrf-poses'  # holds the estimator's identity and unfinished videos


def _check_estimator(path: Path, annotation: Any, estimator: str | None = None) -> None:
    if not isinstance(annotation, Mapping) or 'estimator' not in annotation:
        raise InputError(f'{path} was not made by `msrf poses`. Choose another --out.')
    if estimator and annotation['estimator'] != estimator:
        raise InputError(
            f'{path} holds skeletons from another model or other settings. '
            'Choose another --out, or delete it to start again.'
        )


class SkeletonFolder:
    """A file per video. Several runs may fill one folder at once."""

    def __init__(self, path: Path, estimator: str) -> None:
        self.path, self._estimator = path, estimator
        record = path / _STATE_FOLDER / 'estimator'
        if path.exists() and not record.parent.is_dir() and (path.is_file() or any(path.iterdir())):
            _check_estimator(path, None)
        if record.exists() and next(path.rglob('*.pkl'), None):
            _check_estimator(path, {'estimator': record.read_text()}, estimator)
        with atomic_path(record) as partial:
            partial.write_text(estimator)

    def _file(self, name: str) -> Path:
        return self.path / f'{name}.pkl'

    def get(self, name: str) -> Annotation | None:
        if not self._file(name).exists():
            return None
        annotation = read_pickle(self._file(name))
        _check_estimator(self._file(name), annotation, self._estimator)
        return annotation

    def put(self, annotation: Annotation) -> None:
        annotation['estimator'] = self._estimator
        write_video_skeleton(self._file(annotation['frame_dir']), annotation)

    def remove(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)

    def journal(self, name: str, version: str) -> Path:
        """Return the folder for the partial results of this version of a video."""
        key = ascii((name, version, self._estimator))
        return self.path / _STATE_FOLDER / hashlib.sha256(key.encode()).hexdigest()[:32]

    def finish(self, splits: Mapping[str, Sequence[str]]) -> None:
        """Do nothing: a folder is always up to date, and stores no splits."""


class SkeletonFile(SkeletonFolder):
    """One file for all videos. Until `finish` writes it, new results go to a folder beside it."""

    def __init__(self, path: Path, estimator: str) -> None:
        self._target = path
        self._annotations: dict[str, Annotation] = {}
        self._splits: dict[str, Sequence[str]] = {}
        self._bytes = 0
        if path.exists():
            content = read_pickle(path)
            annotations = content.get('annotations') if isinstance(content, Mapping) else None
            for annotation in annotations or [None]:
                _check_estimator(path, annotation, estimator)
                self._add(annotation)
            self._splits = {name: ids for name, ids in content['split'].items() if name != 'all'}
        super().__init__(path.with_name(f'{path.name}.parts'), estimator)
        for part in sorted(self.path.rglob('*.pkl')):
            if not part.name.startswith('.partial-'):
                name = part.relative_to(self.path).as_posix().removesuffix('.pkl')
                self._add(super().get(name))

    def _add(self, annotation: Any) -> None:
        self._discard(annotation['frame_dir'])
        self._annotations[annotation['frame_dir']] = annotation
        self._bytes += 3 * annotation['keypoint_score'].nbytes
        if self._bytes > MAX_DENSE_BYTES:
            raise InputError(
                f'{self._target} would exceed {MAX_DENSE_BYTES >> 30} GiB, the limit for one file. '
                f'Continue with a file per video: --out {self._target}.parts'
            )

    def _discard(self, name: str) -> None:
        if dropped := self._annotations.pop(name, None):
            self._bytes -= 3 * dropped['keypoint_score'].nbytes

    def get(self, name: str) -> Annotation | None:
        return self._annotations.get(name)

    def put(self, annotation: Annotation) -> None:
        super().put(annotation)
        self._add(annotation)

    def remove(self, name: str) -> None:
        super().remove(name)
        self._discard(name)

    def finish(self, splits: Mapping[str, Sequence[str]]) -> None:
        names = sorted(self._annotations)
        present = {
            split: [name for name in members if name in self._annotations]
            for split, members in {'all': names, **self._splits, **splits}.items()
        }
        if names:
            write_skeletons(self._target, (self._annotations[name] for name in names), present)
        else:  # MMAction2 cannot load an empty file, and what it held is outdated
            self._target.unlink(missing_ok=True)
        shutil.rmtree(self.path)


@contextmanager
def open_output(path: Path, estimator: str) -> Iterator[SkeletonFolder]:
    """Open a folder, or a .pkl file, which is locked against other runs."""
    if path.suffix.lower() in ('.json', '.npy', '.npz', '.pickle', '.csv', '.txt'):
        raise InputError(f'{path}: skeletons go into a .pkl file or a folder.')
    if path.suffix != '.pkl':
        yield SkeletonFolder(path, estimator)
        return
    try:
        with FileLock(path.with_name(f'.{path.name}.lock'), blocking=False):
            yield SkeletonFile(path, estimator)
    except Timeout as error:
        raise InputError(
            f'Another run is writing {path}. Several runs can share a folder as --out.'
        ) from error
