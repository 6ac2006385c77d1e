"""`msrf prepare`: write lists, a label map and a training config from videos and annotations."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...annotations.catalog import SUBSETS, Catalog
from ...annotations.folders import add_groups_from_folders
from ...annotations.official import CLASS_COUNTS
from ...annotations.reading import name_classes, read_catalog
from ...annotations.video_files import scan_folder
from ...core.errors import InputError
from ...core.files import PathLike
from ...skeleton.sources import SkeletonSource
from . import checks
from .config import ConfigOptions
from .history import TrainingHistory
from .layout import Layout
from .output import check_replaceable, check_same_videos, write_files
from .repack import check_destination, check_stems_kept, copy_names, repack_all
from .skeletons import drop_without_skeletons
from .split import set_aside, shares_to_set_aside


@dataclass(frozen=True)
class PreparedSubset:
    list_file: Path | None  # lists the original videos; None if no video is usable
    videos: int
    annotated: int | None  # the number in the annotations; None if `prepare` made the split
    videos_by_class: dict[str, int]  # every class, in label order


@dataclass(frozen=True)
class PreparedData:
    config: Path
    label_map: Path
    report: Path
    classes: tuple[str, ...]
    subsets: dict[str, PreparedSubset]  # 'train', 'val' and 'test', or 'train_split_1' and so on
    left_out: tuple[tuple[str, str], ...]  # the cause and the video
    untrained_classes: tuple[str, ...]  # the classes without a training video
    mirrored: bool  # whether the config flips clips
    notes: tuple[str, ...]  # messages that say how the input was interpreted


def _check_official_numbers(catalog: Catalog) -> None:
    counts = CLASS_COUNTS.get(catalog.official or '')
    if counts and len(catalog.classes) not in counts:
        raise InputError(
            f'The annotations name {len(catalog.classes)} classes, not '
            f'{" or ".join(map(str, counts))}, so the official label numbers are unknown. Give all '
            'the classes in order with --label-map FILE, or number these with --renumber.'
        )


def _check_usable(catalog: Catalog, root: Path, *, renumber: bool) -> None:
    """Require videos of two or more classes. With `renumber`, drop the classes without videos."""
    present = {clip.label for clip in catalog.clips()}
    if not present:
        examples = ''.join(f'\n  {cause}: {video}' for cause, video in catalog.left_out[-5:])
        raise InputError(
            f'{root} holds no usable labelled video. Expected a folder for each class, or '
            f'annotations that name these videos.{examples}'
        )
    if renumber:
        catalog.classes = [name for name in catalog.classes if name in present]
    if len(catalog.classes) < 2:
        raise InputError(
            f'{root} has videos of only one class, {catalog.classes[0]!r}. Give the folder that '
            'holds a folder for each class, or annotations, or name the level of the classes '
            'with --folders.'
        )


def _summary(
    catalog: Catalog, layout: Layout, annotated: dict[str, int], options: ConfigOptions
) -> PreparedData:
    def order(subset: str) -> tuple[str, int]:
        role, _, split = subset.partition('_')
        return split, SUBSETS.index(role)

    subsets, trained = {}, set()
    for name in sorted(catalog.subsets, key=order):
        clips = catalog.subsets[name]
        counts = dict.fromkeys(catalog.classes, 0) | Counter(clip.label for clip in clips)
        list_file = layout.list_file(name) if clips else None
        subsets[name] = PreparedSubset(list_file, len(clips), annotated.get(name), counts)
        trained |= {clip.label for clip in clips if 'train' in name}
    return PreparedData(
        config=layout.config,
        label_map=layout.label_map,
        report=layout.report,
        classes=tuple(catalog.classes),
        subsets=subsets,
        left_out=tuple(catalog.left_out),
        untrained_classes=tuple(name for name in catalog.classes if name not in trained),
        mirrored=options.mirrors(catalog.classes),
        notes=tuple(catalog.notes),
    )


def prepare(
    videos: PathLike,
    annotations: PathLike | Sequence[PathLike] = (),
    *,
    out: PathLike | None = None,
    label_map: PathLike | None = None,
    skeletons: PathLike | None = None,
    recipe: str | None = None,
    flip: bool | None = None,
    renumber: bool = False,
    val_share: float = 0.2,
    test_share: float = 0.0,
    seed: int = 0,
    new_split: bool = False,
    folders: str | None = None,
    video_column: str | None = None,
    label_column: str | None = None,
    ignore_columns: Sequence[str] = (),
    repack: bool = False,
    short_side: int = 256,
    workers: int | None = None,
) -> PreparedData:
    """Check a dataset's videos, and write its lists, label map and config. See docs/data.md.

    Args:
        videos: The folder that holds the videos, at any depth. They are never changed.
        annotations: UCF101's or HMDB51's folder of splits, Kinetics CSVs, or tables of your own.
            Without any, each folder in `videos` is a class.
        out: Where to write. By default data/<the dataset's name>.
        label_map: A file with every class's name, in the order of their numbers.
        skeletons: The videos' poses, as `msrf poses` writes them. The config then has two streams.
        recipe: 'small' keeps the RGB network frozen, and 'full' trains all of it. By default
            the number of training videos chooses.
        flip: Whether the config mirrors clips. By default it does, unless a class's name has a
            word such as left, right or clockwise.
        renumber: Number only the classes that have videos. Your own datasets always are, unless
            `label_map` is given.
        val_share: The fraction to hold out for validation, if your dataset has no such subset.
        test_share: The same for testing. Without a test subset, the config tests on 'val'.
        seed: The random seed of the split.
        new_split: Ignore earlier runs in `out`. By default their training videos stay in training.
        folders: What each level of folders means, such as 'group/class' or 'any/class'. A group
            stays on one side of the split. By default this is inferred from the folder names.
        video_column: The heading of a table's column of videos, if it is not a usual one.
        label_column: The same for its labels.
        ignore_columns: The headings of a table's columns that are not to be read.
        repack: Write small copies that decode quickly, and have the config read those.
        short_side: The maximum short side of the repacked copies, in pixels.
        workers: How many processes read videos. By default one for each core.

    Raises:
        InputError: The message names the file, and where there is one, the line.
    """
    if not (0 < val_share < 1 and 0 <= test_share < 1 - val_share):
        raise InputError(
            f'The validation and test shares must be fractions such as 0.2 with a sum below 1, '
            f'and the validation share must be above 0: got {val_share} and {test_share}.'
        )
    if short_side < 2:
        raise InputError(f'The short side must be at least 2 pixels, not {short_side}.')
    if workers is not None and workers < 1:
        raise InputError(f'The number of workers must be at least 1, not {workers}.')
    skeleton_path = None if skeletons is None else Path(os.path.abspath(skeletons))
    options = ConfigOptions(recipe, skeleton_path, flip)
    poses = SkeletonSource(options.skeletons) if options.skeletons else None
    root = Path(os.path.abspath(videos))
    given = [annotations] if isinstance(annotations, str | os.PathLike) else annotations
    headings = {'video': video_column, 'label': label_column}
    columns = {role: heading for role, heading in headings.items() if heading}
    ignored = [ignore_columns] if isinstance(ignore_columns, str) else ignore_columns

    try:
        files, others = scan_folder(root)
        lists = [Path(path) for path in given]
        catalog = read_catalog(files, lists, columns, ignore_columns=ignored, folder_levels=folders)
        name_classes(catalog, Path(label_map) if label_map else None)
        if not (renumber or label_map):
            _check_official_numbers(catalog)
        shares = shares_to_set_aside(catalog, test=test_share, val=val_share)
        if given and shares:
            add_groups_from_folders(catalog, folders)
        annotated = {subset: len(clips) for subset, clips in catalog.subsets.items()}
        if shares:
            del annotated['train']
        # Check the output folder first, because checking the videos can take hours.
        layout = Layout.of(catalog, root, out, short_side)
        is_in_place = label_map and Path(label_map).resolve() == layout.label_map.resolve()
        kept = [layout.label_map] if is_in_place and not renumber else []
        paths = layout.paths([*catalog.subsets, *shares])
        check_replaceable(layout.folder, (path for path in paths if path not in kept))
        if not out:
            check_same_videos(layout.folder, root)
        if repack:
            check_destination(root, layout.repacked)
        history = None if catalog.official else TrainingHistory(layout, files, forget=new_split)

        used = [*paths, *given, *filter(None, (label_map, skeletons))]
        checks.record_unused_files(catalog, root, others, used)
        checks.drop_unusable(catalog, root, workers)
        if poses:
            skeleton_layout = drop_without_skeletons(catalog, root, poses, workers)
            options = replace(options, skeleton_layout=skeleton_layout)
        own_files = [] if catalog.official else catalog.files()
        digests = checks.hash_duplicates(root, own_files, workers)
        checks.drop_leaks(catalog, digests)
        checks.drop_contradictions(catalog, digests)
        _check_usable(catalog, root, renumber=renumber or not (catalog.official or label_map))
        if history:
            set_aside(catalog, shares, seed, digests, history.trained_among(catalog.files()))
        copies = copy_names(catalog.files()) if repack else {}
        if poses:
            check_stems_kept(copies)
        if repack:
            faults = repack_all(root, copies, layout.repacked, short_side, workers)
            checks.drop_faulty(catalog, faults)
            _check_usable(catalog, root, renumber=False)
        if history:
            history.add_and_save(c.file for c in catalog.subsets.get('train', ()) if c.file)
        write_files(layout.folder, layout.texts(catalog, copies, options), root, given=kept)
    except OSError as error:
        raise InputError(f'{error.filename or out or root}: {error.strerror or error}.') from error
    return _summary(catalog, layout, annotated, options)
