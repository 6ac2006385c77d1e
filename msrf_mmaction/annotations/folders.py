"""A dataset whose folders name its classes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..core.errors import InputError
from .catalog import Catalog, Clip, subset_in_name, subset_named
from .folder_levels import (
    Folders,
    Levels,
    describe_levels,
    folder_for,
    parse_levels,
    plausible_levels,
)
from .label_maps import class_key, classes_among


def _subset_folders(paths: Sequence[list[str]], depth: int) -> dict[str, str | None]:
    """Return the subset of each folder at `depth`, or nothing if they are not a split."""
    # A class called 'train', among others, is no split: it has no folders above or below it.
    names = {path[depth] for path in paths if len(path) > 1}
    loosely = {name: subset_in_name(name) for name in names}  # such as ucf_train and ucf_test
    is_loose = all(loosely.values()) and len(set(loosely.values())) > 1
    subsets = {name: subset_named(name) or (loosely[name] if is_loose else None) for name in names}
    # Beside folders that are no subsets, 'train' needs a 'val' or a 'test' to be one itself.
    roles = set(subsets.values())
    return subsets if 'train' in roles and roles != {'train', None} else {}


def _locate(files: Iterable[str]) -> dict[str, tuple[str, Folders]]:
    """Return each file's subset and its other folders. A file beside the subsets is absent."""
    paths = {file: file.split('/')[:-1] for file in files}
    for depth in (0, 1):
        if subset_of := _subset_folders(list(paths.values()), depth):
            return {
                file: (subset, folders[:depth] + folders[depth + 1 :])
                for file, folders in paths.items()
                if len(folders) > 1 and (subset := subset_of[folders[depth]])
            }
    return {file: ('train', folders) for file, folders in paths.items()}


def _the_only_reading(paths: Sequence[Folders]) -> Levels:
    readings = plausible_levels(paths)
    if len(readings) > 1:
        deepest = max(paths, key=len)
        offers = ''.join(
            f'\n  --folders {"/".join(levels)}   {describe_levels(levels, paths)}'
            for levels in readings
        )
        raise InputError(
            f'The videos are in folders within folders, such as {"/".join(deepest)}, '
            f'and the names do not show which level is the class. Add one of:{offers}\n'
            'A group, such as a person or a recording, stays on one side of the split. Write '
            '"any" in place of "group" if the videos in those folders are unrelated.'
        )
    return readings[0]


def _merged_classes(files: Iterable[str], levels: Levels, paths: Iterable[Folders]) -> list[str]:
    """Return a note for each class that folders spell in several ways."""
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    siblings: dict[tuple[str, str], str] = {}
    for file, folders in zip(files, paths, strict=True):
        if not (name := folder_for('class', levels, folders)):
            continue
        key, parent = class_key(name), f'/{file}'.partition(f'/{name}/')[0]
        spellings[key].add(name)
        if (
            key.lstrip('-').isdigit()
            and (other := siblings.setdefault((parent, key), name)) != name
        ):
            raise InputError(
                f'The folders {other} and {name} are the same number, so they would become one '
                'class. Move their videos into one folder, or rename one of the two.'
            )
    return [
        f'The folders {" and ".join(map(repr, sorted(names)))} are read as one class.'
        for names in spellings.values()
        if len(names) > 1
    ]


def _groups_note(levels: Levels, paths: Sequence[Folders]) -> list[str]:
    if not any(folder_for('group', levels, folders) for folders in paths):
        return []
    return [
        f'The folders are read as --folders {"/".join(levels)}: {describe_levels(levels, paths)}. '
        'A group is set aside as a whole. If its videos are unrelated, write "any" for "group".'
    ]


def read_folders(files: Sequence[str], folder_levels: str | None = None) -> Catalog:
    """Read CLASS/video, or a split of the user's as train/CLASS/video or CLASS/train/video.

    Args:
        folder_levels: What each level of a deeper tree means, such as 'group/class'. By default
            the folders' names must show it.
    """
    places = _locate(files)
    paths = [folders for _, folders in places.values()]
    if folder_levels is None:
        levels = _the_only_reading(paths)
    else:
        levels = parse_levels(folder_levels, has_classes=True)
    subsets, left_out = defaultdict(list), []
    for file in files:
        subset, folders = places.get(file, ('', ()))
        if label := folder_for('class', levels, folders):
            group = folder_for('group', levels, folders).casefold()
            subsets[subset].append(Clip(file, file, label, group))
        else:
            left_out.append(('unlabelled', file))
    labels = (clip.label for clips in subsets.values() for clip in clips)
    notes = _groups_note(levels, paths) + _merged_classes(places, levels, paths)
    catalog = Catalog(dict(subsets), classes_among(labels), left_out=left_out, notes=notes)
    if len(catalog.classes) > 1 and all(map(subset_named, catalog.classes)):
        raise InputError(
            f'The folders {" and ".join(catalog.classes)} are subsets, not classes. Give a table '
            'of labels, or a training folder that holds a folder for each class.'
        )
    return catalog


def add_groups_from_folders(catalog: Catalog, folder_levels: str | None) -> None:
    """Group the training clips of a table by their folders, unless the table has groups."""
    clips = catalog.subsets['train']
    places = _locate(clip.file for clip in clips if clip.file)
    paths = [folders for _, folders in places.values()]
    if folder_levels is not None:
        levels = parse_levels(folder_levels, has_classes=False)
    elif any(clip.group for clip in clips):
        return
    else:
        # The table shows which level is the class: the one whose folders each hold one label.
        labelled = [(places[clip.file][1], clip.label) for clip in clips if clip.file in places]
        fitting = [
            levels
            for levels in plausible_levels(paths)
            for pairs in [{(folder_for('class', levels, at), label) for at, label in labelled}]
            if 1 < len(pairs) == len(dict(pairs))
        ]
        if not fitting:
            return
        levels = fitting[0]
    catalog.notes += _groups_note(levels, paths)
    for index, clip in enumerate(clips):
        if clip.file in places:
            group = folder_for('group', levels, places[clip.file][1]).casefold()
            clips[index] = clip._replace(group=group or clip.group)
