"""What `prepare` returns: the files that it wrote, and what is in them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...annotations.catalog import SUBSETS, Catalog, Clip
from ...annotations.stretches import count_events
from .config import ConfigOptions
from .layout import Layout


@dataclass(frozen=True)
class PreparedSubset:
    list_file: Path | None  # lists the original videos; None if no video is usable
    videos: int
    annotated: int | None  # the number in the annotations; None if `prepare` made the split
    videos_by_class: dict[str, int]  # every class, in label order; for spans, counts of events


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
    recipe: str  # 'small' or 'full'
    # What the config reads. The small recipe also trains on a 'val' that you did not ask for.
    used_subsets: dict[str, PreparedSubset]
    has_spans: bool  # whether labels apply to parts of recordings


def _order(subset: str) -> tuple[str, int]:
    role, _, split = subset.partition('_')
    return split, SUBSETS.index(role)


def summarise(
    catalog: Catalog,
    used: Mapping[str, Sequence[Clip]],
    layout: Layout,
    annotated: Mapping[str, int],
    options: ConfigOptions,
) -> PreparedData:
    def subset(name: str, clips: Sequence[Clip], list_file: Path) -> PreparedSubset:
        counts = count_events(clips) if catalog.has_spans else Counter(c.label for c in clips)
        return PreparedSubset(
            list_file if clips else None,
            len({clip.file for clip in clips}),
            annotated.get(name),
            {label: counts[label] for label in catalog.classes},
        )

    trained = {clip.label for name, clips in used.items() if 'train' in name for clip in clips}
    used_subsets = {
        name: subset(name, used[name], layout.used_list(name, options))
        for name in sorted(used, key=_order)
    }
    plain_subsets = {
        name: subset(name, catalog.subsets[name], layout.list_file(name))
        for name in sorted(catalog.subsets, key=_order)
    }
    return PreparedData(
        config=layout.config,
        label_map=layout.label_map,
        report=layout.report,
        classes=tuple(catalog.classes),
        subsets=used_subsets if catalog.has_spans else plain_subsets,
        left_out=tuple(catalog.left_out),
        untrained_classes=tuple(name for name in catalog.classes if name not in trained),
        mirrored=options.mirrors(catalog.classes),
        notes=tuple(catalog.notes),
        recipe=options.recipe,
        used_subsets=used_subsets,
        has_spans=catalog.has_spans,
    )
