"""Reading the classes, subsets and groups of a dataset from the names of its folders."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..core.errors import InputError
from .catalog import Catalog, Clip, subset_in_name, subset_named
from .folder_levels import Folders, Levels, folder_for, parse_levels, possible_levels, summarise
from .label_maps import class_key, classes_among


def _subset_folders(paths: Sequence[list[str]], depth: int) -> dict[str, str | None]:
    """Map each folder at `depth` to its subset. Return {} if these folders are not subsets."""
    # A folder 'train' with no folder above or below it is a class, not a subset.
    names = {path[depth] for path in paths if len(path) > 1}
    loosely = {name: subset_in_name(name) for name in names}  # such as ucf_train and ucf_test
    is_loose = all(loosely.values()) and len(set(loosely.values())) > 1
    subsets = {name: subset_named(name) or (loosely[name] if is_loose else None) for name in names}
    # Next to ordinary folders, 'train' is a subset only if there is also a 'val' or a 'test'.
    roles = set(subsets.values())
    return subsets if 'train' in roles and roles != {'train', None} else {}


def _subsets_and_folders(files: Iterable[str]) -> dict[str, tuple[str, Folders]]:
    """Return each file's subset and its other folders. Omit files outside the subset folders."""
    paths = {file: file.split('/')[:-1] for file in files}
    for depth in (0, 1):
        if subset_of := _subset_folders(list(paths.values()), depth):
            return {
                file: (subset, folders[:depth] + folders[depth + 1 :])
                for file, folders in paths.items()
                if len(folders) > 1 and (subset := subset_of[folders[depth]])
            }
    return {file: ('train', folders) for file, folders in paths.items()}


def _infer_levels(paths: Sequence[Folders]) -> Levels:
    readings = possible_levels(paths)
    if len(readings) > 1:
        deepest = max(paths, key=len)
        offers = ''.join(
            f'\n  --folders {"/".join(levels)}   {summarise(levels, paths)}' for levels in readings
        )
        raise InputError(
            f'The videos are in folders within folders, such as {"/".join(deepest)}, '
            f'and the names do not show which level is the class. Add one of:{offers}\n'
            'A group, such as a person or a recording, stays on one side of the split. Write '
            '"any" in place of "group" if the videos in those folders are unrelated.'
        )
    return readings[0]


def _merged_class_notes(places: dict[str, tuple[str, Folders]], levels: Levels) -> list[str]:
    """Return a note for each class that folders spell in several ways."""
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    siblings: dict[tuple[str, str], str] = {}
    for file, (_, folders) in places.items():
        if not (name := folder_for('class', levels, folders)):
            continue
        key, parent = class_key(name), f'/{file}'.partition(f'/{name}/')[0]
        spellings[key].add(name)
        other = siblings.setdefault((parent, key), name)
        if other != name and key.lstrip('-').isdigit():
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
        f'The folders are read as --folders {"/".join(levels)}: {summarise(levels, paths)}. '
        'A group is set aside as a whole. If its videos are unrelated, write "any" for "group".'
    ]


def read_folders(files: Sequence[str], folder_levels: str | None = None) -> Catalog:
    """Read CLASS/video, or the user's own split as train/CLASS/video or CLASS/train/video.

    Args:
        folder_levels: What each level of a deeper tree means, such as 'group/class'. By default
            this is inferred from the folder names.
    """
    places = _subsets_and_folders(files)
    paths = [folders for _, folders in places.values()]
    levels = _infer_levels(paths) if folder_levels is None else parse_levels(folder_levels)
    catalog = Catalog({}, [], notes=_groups_note(levels, paths))
    for file in files:
        subset, folders = places.get(file, ('', ()))
        if label := folder_for('class', levels, folders):
            group = folder_for('group', levels, folders).casefold()
            catalog.subsets.setdefault(subset, []).append(Clip(file, file, label, group))
        else:
            catalog.left_out.append(('unlabelled', file))
    catalog.classes = classes_among(clip.label for clip in catalog.clips())
    catalog.notes += _merged_class_notes(places, levels)
    if len(catalog.classes) > 1 and all(map(subset_named, catalog.classes)):
        raise InputError(
            f'The folders {" and ".join(catalog.classes)} are subsets, not classes. Give a table '
            'of labels, or a training folder that holds a folder for each class.'
        )
    return catalog


def add_groups_from_folders(catalog: Catalog, folder_levels: str | None) -> None:
    """Group the training clips of a table by their folders, unless the table has groups."""
    clips = catalog.subsets['train']
    places = _subsets_and_folders(clip.file for clip in clips if clip.file)
    paths = [folders for _, folders in places.values()]
    if folder_levels is not None:
        levels = parse_levels(folder_levels, needs_class=False)
    elif any(clip.group for clip in clips):
        return
    else:
        # The table shows which level is the class: the one whose folders each hold one label.
        labelled = [(places[clip.file][1], clip.label) for clip in clips if clip.file in places]
        for levels in possible_levels(paths):
            pairs = {(folder_for('class', levels, folders), label) for folders, label in labelled}
            if 1 < len(pairs) == len(dict(pairs)):
                break
        else:
            return
    catalog.notes += _groups_note(levels, paths)
    for index, clip in enumerate(clips):
        if clip.file in places:
            group = folder_for('group', levels, places[clip.file][1]).casefold()
            clips[index] = clip._replace(group=group or clip.group)
