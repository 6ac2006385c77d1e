"""Finding the videos that `msrf poses` processes, and naming their skeleton entries."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...annotations.lists import read_list
from ...annotations.video_files import list_videos, without_suffix
from ...core.errors import InputError
from ...datasets.video_list import on_disk
from ...skeleton.names import normalise_path

LIST_SUFFIXES = ('.txt', '.csv', '.tsv', '.list', '.lst')

Label = int | list[int] | None


class Videos(NamedTuple):
    names: dict[str, str]
    """Each video's `frame_dir`, by its absolute path."""
    labels: dict[str, Label]
    """Each video's label, by its `frame_dir`, if a list gives one."""
    splits: dict[str, list[str]]
    """The `frame_dir`s in each list, by the list's stem."""


def _read_labels(source: Path, folder: str) -> dict[str, Label]:
    videos: dict[str, Label] = {}
    for _, video, labels, *_ in read_list(source, multi_class=True):
        path = os.path.abspath(on_disk(folder, video))
        videos[path] = list(labels) if len(labels) > 1 else next(iter(labels), None)
    if not any(map(os.path.exists, videos)):
        example = f', such as {next(iter(videos))}' if videos else ''
        raise InputError(
            f'None of the {len(videos):,} videos in {source} exists{example}. '
            'Give the folder that its names start from as --root.'
        )
    return videos


def _entry_names(paths: Sequence[str], root: str) -> dict[str, str]:
    """Name each video by its relative path, with the suffix only if names would collide."""
    relative = {path: normalise_path(path.removeprefix(os.path.join(root, ''))) for path in paths}
    uses = Counter(without_suffix(name).casefold() for name in relative.values())
    names = {
        path: name if uses[without_suffix(name).casefold()] > 1 else without_suffix(name)
        for path, name in relative.items()
    }
    owners: dict[str, str] = {}
    for path, name in names.items():
        if (owner := owners.setdefault(name, path)) != path:
            raise InputError(f'{owner} and {path} would both be called {name}. Rename one.')
    return names


def find_videos(sources: Sequence[Path], root: Path | None) -> Videos:
    """Collect the videos, and name each by its path relative to the sources' common folder."""
    folders: list[str] = []
    paths: dict[str, None] = {}
    lists: dict[str, dict[str, Label]] = {}
    for source in (Path(os.path.abspath(source)) for source in sources):
        if not source.exists():
            raise InputError(f'{source}: there is no such video, folder or list.')
        if source.is_dir():
            folders.append(str(source))
            paths |= dict.fromkeys(os.path.join(source, video) for video in list_videos(source))
        elif source.suffix.lower() in LIST_SUFFIXES:
            if source.stem in lists:
                raise InputError(f'Two lists would make the split {source.stem!r}. Rename one.')
            folders.append(os.path.abspath(root or source.parent))
            lists[source.stem] = _read_labels(source, folders[-1])
            paths |= dict.fromkeys(lists[source.stem])
        else:
            folders.append(str(source.parent))
            paths[str(source)] = None
    if root and not lists:
        raise InputError(f'--root is for lists, which end in {", ".join(LIST_SUFFIXES)}.')
    names = _entry_names(list(paths), os.path.commonpath(folders))
    labels: dict[str, Label] = {
        names[path]: label
        for listed in lists.values()
        for path, label in listed.items()
        if label is not None
    }
    splits = {split: [names[path] for path in listed] for split, listed in lists.items()}
    return Videos(names, labels, splits)
