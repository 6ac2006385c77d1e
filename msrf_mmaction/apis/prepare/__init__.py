"""`msrf prepare`: write lists, a label map and a training config from videos and annotations."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...annotations.catalog import Catalog, Clip
from ...annotations.folders import add_groups_from_folders
from ...annotations.official import CLASS_COUNTS
from ...annotations.reading import name_classes, read_catalog
from ...annotations.spans import TIME_UNITS
from ...annotations.video_files import scan_folder
from ...core.errors import InputError, as_input_error
from ...core.files import PathLike
from ...skeleton.sources import SkeletonSource
from ..recipes import RECIPES
from . import checks
from .config import ConfigOptions, default_recipe, is_imbalanced
from .encoders import encoder_named
from .history import TrainingHistory
from .layout import Layout
from .output import check_replaceable, check_same_videos, write_files
from .probes import Probes
from .recordings import cover_with_stretches, divide_into_samples
from .repack import check_destination, check_stems_kept, copy_names, repack_all
from .skeletons import drop_without_skeletons
from .split import DEFAULT_VAL_SHARE, check_enough_to_cross_validate, set_aside, shares_to_set_aside
from .summary import PreparedData, PreparedSubset, summarise

__all__ = ['PreparedData', 'PreparedSubset', 'prepare']


def _check_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value not in (None, *choices):
        raise InputError(f'The {name} is {" or ".join(choices)}, not {value!r}.')


def _check_encoder(encoder: Mapping[str, Any] | None, catalog: Catalog) -> None:
    if catalog.has_spans and encoder and encoder['type'] == 'ZooEncoder':
        raise InputError(
            'With spans, --backbone must name an image model: detection passes each frame through '
            'it once, by itself, and a video model needs whole clips.'
        )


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
    present = {clip.label for clip in catalog.clips()} - {''}
    if not present:
        examples = ''.join(f'\n  {cause}: {video}' for cause, video in catalog.left_out[-5:])
        raise InputError(
            f'{root} holds no usable labelled video. Expected a folder for each class, or '
            f'annotations that name these videos.{examples}'
        )
    if renumber:
        catalog.classes = [name for name in catalog.classes if name in present]
    if len(catalog.classes) < 2 and not catalog.has_spans:  # background is the second
        raise InputError(
            f'{root} has videos of only one class, {catalog.classes[0]!r}. Give the folder that '
            'holds a folder for each class, or annotations, or name the level of the classes '
            'with --folders.'
        )


def _files_in(clips: Sequence[Clip]) -> set[str]:
    return {clip.file for clip in clips if clip.file}


def _record_training(
    history: TrainingHistory, catalog: Catalog, used: Mapping[str, Sequence[Clip]], recipe: str
) -> None:
    """Add this run's training videos to the history, with a note on those that have left them."""
    trained = _files_in(used.get('train', ()))
    if seen := history.trained_among(set(catalog.files()) - trained, cross_validated=True):
        catalog.notes.append(
            f'An earlier config of the small recipe trained on {len(seen):,} of the videos that '
            'are now set aside. `msrf test` scores its models on those by their cross-validation.'
        )
    has_no_plain_list = catalog.has_spans and recipe == 'small'
    listed = set() if has_no_plain_list else _files_in(catalog.subsets.get('train', ()))
    history.add_and_save(listed, trained - listed)


def prepare(
    videos: PathLike,
    annotations: PathLike | Sequence[PathLike] = (),
    *,
    out: PathLike | None = None,
    label_map: PathLike | None = None,
    skeletons: PathLike | None = None,
    recipe: str | None = None,
    backbone: PathLike | None = None,
    flip: bool | None = None,
    renumber: bool = False,
    val_share: float | None = None,
    test_share: float = 0.0,
    seed: int = 0,
    new_split: bool = False,
    folders: str | None = None,
    video_column: str | None = None,
    label_column: str | None = None,
    ignore_columns: Sequence[str] = (),
    time_unit: str | None = None,
    frame_rate: float | None = None,
    repack: bool = False,
    short_side: int = 256,
    workers: int | None = None,
) -> PreparedData:
    """Check a dataset's videos, and write its lists, label map and config. See docs/data.md.

    Args:
        videos: The folder that holds the videos or folders of frames, at any depth. They are never
            changed.
        annotations: UCF101's or HMDB51's folder of splits, Kinetics CSVs, or your own tables or
            exports, of whole videos or of spans. Without any, each folder in `videos` is a class.
        out: Where to write. By default data/<the dataset's name>.
        label_map: A file with every class's name, in the order of their numbers.
        skeletons: The videos' poses, as `msrf poses` writes them. The config then has two streams.
        recipe: 'small' fits a classifier on a frozen model, and 'full' trains a whole network. By
            default the number of training videos chooses.
        backbone: The small recipe's frozen model: a timm name, a DINOv2 such as
            'facebook/dinov2-base', a zoo name or a checkpoint. By default DINOv2-small.
        flip: Whether the full recipe mirrors clips. By default it does, unless a class's name has
            a word such as left, right or clockwise.
        renumber: Number only the classes that have videos. Your own datasets always are, unless
            `label_map` is given.
        val_share: The fraction to hold out for validation, if your dataset has no such subset.
            By default the small recipe cross-validates instead, and the full one holds out 0.2.
        test_share: The same for testing. Without a test subset, the config tests on 'val'.
        seed: The random seed of the split.
        new_split: Ignore earlier runs in `out`. By default their training videos stay in training.
        folders: What each level of folders means, such as 'group/class' or 'any/class'. A group
            stays on one side of the split. By default this is inferred from the folder names.
        video_column: The heading of a table's column of videos, if it is not a usual one.
        label_column: The same for its labels.
        ignore_columns: The headings of a table's columns that are not to be read.
        time_unit: The unit of a table's times, if unclear: 'seconds', 'milliseconds' or 'frames'.
        frame_rate: The rate at which a table counts frames, if it is not the videos' own.
        repack: Write small copies that decode quickly, and have the config read those.
        short_side: The maximum short side of the repacked copies, in pixels.
        workers: How many processes read videos. By default one for each core.

    Raises:
        InputError: The message names the file, and where there is one, the line.
    """
    val_is_wanted = val_share is not None
    val_share = DEFAULT_VAL_SHARE if val_share is None else val_share
    if not (0 < val_share < 1 and 0 <= test_share < 1 - val_share):
        raise InputError(
            f'The validation and test shares must be fractions such as 0.2 with a sum below 1, '
            f'and the validation share must be above 0: got {val_share} and {test_share}.'
        )
    if short_side < 2:
        raise InputError(f'The short side must be at least 2 pixels, not {short_side}.')
    if workers is not None and workers < 1:
        raise InputError(f'The number of workers must be at least 1, not {workers}.')
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise InputError(f'The frame rate must be a positive number, not {frame_rate}.')
    _check_choice('recipe', recipe, RECIPES)
    _check_choice('time unit', time_unit, TIME_UNITS)
    if backbone and recipe == 'full':
        raise InputError("--backbone chooses the small recipe's frozen model. Leave out --recipe.")
    encoder = encoder_named(os.fspath(backbone)) if backbone else None
    skeleton_path = None if skeletons is None else Path(os.path.abspath(skeletons))
    poses = SkeletonSource(skeleton_path) if skeleton_path else None
    root = Path(os.path.abspath(videos))
    given = [annotations] if isinstance(annotations, str | os.PathLike) else annotations
    headings = {'video': video_column, 'label': label_column}
    columns = {role: heading for role, heading in headings.items() if heading}
    ignored = [ignore_columns] if isinstance(ignore_columns, str) else ignore_columns

    try:
        files, others = scan_folder(root)
        lists = [Path(path) for path in given]
        catalog = read_catalog(
            files,
            lists,
            columns,
            root=root,
            ignore_columns=ignored,
            folder_levels=folders,
            time_unit=time_unit,
            frame_rate=frame_rate,
        )
        name_classes(catalog, Path(label_map) if label_map else None)
        _check_encoder(encoder, catalog)
        if not (renumber or label_map):
            _check_official_numbers(catalog)
        shares = shares_to_set_aside(catalog, test=test_share, val=val_share)
        if given and not catalog.official and 'train' in catalog.subsets:
            add_groups_from_folders(catalog, folders)
        annotated = {
            subset: len({c.file or c.name for c in clips} if catalog.is_multi_label else clips)
            for subset, clips in catalog.subsets.items()
            if not (shares and subset == 'train')
        }
        # Check the output folder first, because checking the videos can take hours.
        layout = Layout.of(catalog, root, out, short_side)
        is_in_place = label_map and Path(label_map).resolve() == layout.label_map.resolve()
        kept = [layout.label_map] if is_in_place and not renumber else []
        paths = layout.paths([*catalog.subsets, *shares], has_spans=catalog.has_spans)
        check_replaceable(layout.folder, (path for path in paths if path not in kept))
        if not out:
            check_same_videos(layout.folder, root)
        if repack:
            check_destination(root, layout.repacked)
        history = None if catalog.official else TrainingHistory(layout, files, forget=new_split)

        known = [*paths, *given, *filter(None, (label_map, skeletons))]
        checks.record_unused_files(catalog, root, others, known)
        probes = Probes(root, layout.folder)
        checks.drop_unusable(catalog, probes, workers)
        if catalog.has_spans:
            cover_with_stretches(catalog, root, probes.facts, frame_rate)
        pose_layout = None
        if poses:
            pose_layout = drop_without_skeletons(catalog, root, probes.facts, poses, workers)
        own_files = [] if catalog.official else catalog.files()
        digests = checks.hash_duplicates(root, own_files, workers)
        checks.drop_leaks(catalog, digests)
        checks.drop_contradictions(catalog, digests)
        _check_usable(catalog, root, renumber=renumber or not (catalog.official or label_map))

        recipe = recipe or ('small' if encoder else default_recipe(catalog))
        # The small recipe cross-validates, so it trains on the validation list too.
        trains_on_val = recipe == 'small' and 'val' in shares and not val_is_wanted
        if trains_on_val and catalog.has_spans:
            del shares['val']
        elif recipe == 'small' and not catalog.has_spans and 'val' in shares:
            check_enough_to_cross_validate(catalog.subsets['train'])
        if history:
            trained = history.trained_among(catalog.files())
            set_aside(catalog, shares, seed, digests, trained, uses_val=not trains_on_val)
        copies = copy_names(catalog.files()) if repack else {}
        if poses:
            check_stems_kept(copies)
        if repack:
            faults = repack_all(root, copies, layout.repacked, short_side, workers)
            checks.drop_faulty(catalog, faults)
            _check_usable(catalog, root, renumber=False)
        if catalog.has_spans and recipe == 'full':
            divide_into_samples(catalog)
        used = dict(catalog.subsets)
        if trains_on_val:
            used['train'] = used['train'] + used.pop('val', [])
        if flip and recipe == 'small':
            catalog.notes.append('The small recipe never mirrors clips, so --flip has no effect.')

        upright = [probes.facts[file].height > probes.facts[file].width for file in catalog.files()]
        options = ConfigOptions(
            recipe,
            skeleton_path,
            flip,
            pose_layout,
            encoder,
            is_portrait=2 * sum(upright) > len(upright),
            is_imbalanced=not catalog.official and is_imbalanced(used.get('train', ())),
            is_multi_label=catalog.is_multi_label,
            has_spans=catalog.has_spans,
        )
        if history:
            _record_training(history, catalog, used, recipe)
        texts = layout.texts(catalog, used, digests, copies, options)
        write_files(layout.folder, texts, root, given=kept)
        probes.save()
    except OSError as error:
        raise as_input_error(error, out or root) from error
    return summarise(catalog, used, layout, annotated, options)
