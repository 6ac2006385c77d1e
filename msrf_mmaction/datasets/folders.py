"""A dataset whose folders name its classes."""

from collections import defaultdict
from collections.abc import Sequence

from ..errors import InputError
from .catalog import Catalog, Clip, subset_in_name, subset_named
from .label_maps import classes_among


def _subset_folders(paths: Sequence[list[str]], depth: int) -> dict[str, str | None]:
    """Return the subset of each folder at `depth`, or nothing if they are not a split."""
    # A class called 'train', among others, is no split: it has no folders above or below it.
    names = {path[depth] for path in paths if len(path) > 1}
    loosely = {name: subset_in_name(name) for name in names}  # such as ucf_train and ucf_test
    is_loose = all(loosely.values()) and len(set(loosely.values())) > 1
    subsets = {name: subset_named(name) or (loosely[name] if is_loose else None) for name in names}
    return subsets if 'train' in subsets.values() else {}


def read_folders(files: Sequence[str]) -> Catalog:
    """Read CLASS/video, or a split of the user's as train/CLASS/video or CLASS/train/video."""
    paths = [file.split('/')[:-1] for file in files]
    splits = ((depth, found) for depth in (0, 1) if (found := _subset_folders(paths, depth)))
    depth, subset_of = next(splits, (0, {}))
    subsets, left_out = defaultdict(list), []
    for file, folders in zip(files, paths, strict=True):
        subset: str | None = 'train'
        if subset_of:
            subset = subset_of[folders.pop(depth)] if len(folders) > 1 else None
        if subset and folders:
            subsets[subset].append(Clip(file, file, folders[0]))
        else:
            left_out.append(('unlabelled', file))
    labels = (clip.label for clips in subsets.values() for clip in clips)
    catalog = Catalog(dict(subsets), classes_among(labels), left_out=left_out)
    if len(catalog.classes) > 1 and all(map(subset_named, catalog.classes)):
        raise InputError(
            f'The folders {" and ".join(catalog.classes)} are subsets, not classes. Give a table '
            'of labels, or a training folder that holds a folder for each class.'
        )
    return catalog
