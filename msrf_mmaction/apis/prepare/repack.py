"""Writing quickly decodable copies of a dataset's videos, skipping those that are up to date."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ...annotations.video_files import REPACK_JOURNAL, without_suffix
from ...core.errors import InputError
from ...core.files import file_stamp
from ...core.workers import map_in_parallel
from ...video import VideoError, repack_video

_VERSION = 2  # increase this whenever existing copies must be made again


def check_destination(root: Path, folder: Path) -> None:
    """Require a folder of its own for the copies, so that no original can be overwritten."""
    if root.resolve().is_relative_to(folder.resolve()):
        raise InputError(f'{root} is where the copies would go. Repack the originals instead.')
    if folder.is_dir() and any(folder.iterdir()) and not (folder / REPACK_JOURNAL).exists():
        raise InputError(f'{folder} holds files that repacking did not make. Use another --out.')


def copy_names(files: Sequence[str]) -> dict[str, str]:
    """Name each copy after its original, whose stem finds the skeletons. Add a hash on a clash."""
    names = {file: f'{without_suffix(file)}.mp4' for file in files}
    while True:
        uses = Counter(name.casefold() for name in names.values())
        clashing = [file for file, name in names.items() if uses[name.casefold()] > 1]
        if not clashing:
            return names
        for file in clashing:
            mark = hashlib.sha256(names[file].encode() + file.encode()).hexdigest()[:8]
            names[file] = f'{without_suffix(file)}-{mark}.mp4'


def check_stems_kept(copies: Mapping[str, str]) -> None:
    """Refuse copies that were renamed, because their skeletons would not be found."""
    for file, copy in copies.items():
        if without_suffix(copy) != without_suffix(file):
            raise InputError(
                f'{file} differs from another video only in suffix or case, so its copy would '
                'have no skeletons. Remove one of the two, or leave out --repack.'
            )


def _journal_entry(source: Path, copy: Path, names: tuple[str, str]) -> str:
    """Return a hash that changes whenever the original or the copy does."""
    # Without ctime, so that moving the dataset to another disk does not repack it again.
    states = [file_stamp(path)[:2] for path in (source, copy)]
    return hashlib.sha256(f'{_VERSION} {names!a} {states}'.encode()).hexdigest()[:32]


def _repack(root: Path, folder: Path, short_side: int, names: tuple[str, str]) -> str | None:
    source, copy = root / names[0], folder / 'videos' / names[1]
    try:
        repack_video(source, copy, short_side=short_side)
    except VideoError as error:
        return str(error)
    with (folder / REPACK_JOURNAL).open('a') as journal:
        journal.write(f'\n{_journal_entry(source, copy, names)}')
    return None


def repack_all(
    root: Path, copies: dict[str, str], folder: Path, short_side: int, workers: int | None
) -> dict[str, tuple[str, str]]:
    """Write the `copies` into `folder`/videos. Return the cause and message for each failure."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / REPACK_JOURNAL).touch()
    done = set((folder / REPACK_JOURNAL).read_text().split())
    for abandoned in folder.glob('videos/**/.partial-*'):
        abandoned.unlink(missing_ok=True)

    def is_done(names: tuple[str, str]) -> bool:
        copy = folder / 'videos' / names[1]
        return copy.exists() and _journal_entry(root / names[0], copy, names) in done

    jobs = [names for names in copies.items() if not is_done(names)]
    work = partial(_repack, root, folder, short_side)
    errors = map_in_parallel(work, jobs, workers=workers, title='Repacking')
    return {job[0]: ('unreadable', text) for job, text in zip(jobs, errors, strict=True) if text}
