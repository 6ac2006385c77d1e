"""Reading a dataset from the user's own tables of videos and labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..core.errors import InputError
from .catalog import Catalog, Clip, subset_in_name, subset_named
from .label_maps import class_key, classes_among
from .spans import Span, are_whole_clips
from .tables import Table
from .tables.cells import whole_number
from .tables.unclear_labels import joined_labels, unclear_labels
from .tables.unread_columns import check_unread_columns
from .video_files import VideoFinder


def _with_further_labels(table: Table) -> Table:
    """Join cells without a heading to the label if they are labels too, as in `a.mp4 0 2`."""
    extra = [list(table.extra_cells(row).values()) for row in table.rows]
    # Times and other columns fill every row, and the number of labels varies.
    if len(set(map(len, extra))) < 2:
        return table
    first, further = {row.label for row in table.rows}, {cell for cells in extra for cell in cells}
    numbers = set(map(whole_number, first | further))
    count_up = any(numbers == set(range(start, start + len(numbers))) for start in (0, 1))
    are_classes = not any(c[0].isdigit() for c in further) and not first.isdisjoint(further)
    if not (count_up or are_classes) or table.columns.get('label', 0) < len(table.headings) - 1:
        return table
    width = table.columns['label'] + 1
    rows = [
        row._replace(label='|'.join([row.label, *cells]), cells=row.cells[:width])
        for row, cells in zip(table.rows, extra, strict=True)
    ]
    return replace(table, rows=rows)


def _check_labels(table: Table) -> None:
    line = table.rows[0].line
    if 'label' not in table.columns:
        raise table.error(line - 1, "no column is called 'label'. Choose one with --label-column.")
    labels = (row.label.split() for row in table.rows)
    if not table.headings and all(len(words) > 1 and subset_named(words[-1]) for words in labels):
        advice = "Give the table a header that names its columns 'video', 'label' and 'split'."
        raise table.error(line, f'more than a label follows the video. {advice}')
    for row in table.rows:
        if not row.label:
            raise table.error(row.line, f'{row.video} has no label after it. Add one, or a header.')


def _label_errors(
    tables: Sequence[Table], joined: Mapping[str, list[str]]
) -> dict[str, InputError]:
    first_use: dict[str, tuple[Table, int]] = {}
    counts: Counter[str] = Counter()
    for table in tables:
        for row in table.rows:
            for label in joined.get(row.label, [row.label]):
                first_use.setdefault(label, (table, row.line))
                counts[label] += 1
    errors = {}
    has_header, are_bare = all(t.headings for t in tables), any(t.has_bare_labels for t in tables)
    for label, reading in unclear_labels(counts, has_header=has_header, are_bare=are_bare):
        table, line = first_use[label]
        errors[label] = table.error(
            line,
            f'{label!r} may be {reading}. Join several labels with |, and put times under the '
            "headings 'start' and 'end'. If it is the name of one class, list the classes in a "
            'file and give it as --label-map.',
        )
    return errors


def find_file(finder: VideoFinder, video: str, where: str) -> str | None:
    found = finder.find(video) or finder.find(f'v_{video}')  # as ActivityNet names its files
    if len(found) > 1:
        problem = f'{video} could be {found[0]} or {found[1]}. Give its whole path.'
        raise InputError(f'{where}: {problem}')
    return found[0] if found else None


def _clips_by_subset(
    files: Mapping[str, Iterable[Span]], finder: VideoFinder, *, are_recordings: bool
) -> dict[str, list[Clip]]:
    """If there are several `files`, a name such as val.csv gives a file its subset."""
    subsets = defaultdict(list)
    first_use: dict[str, tuple[str, Span]] = {}
    for path, spans in files.items():
        default = (subset_in_name(path) if len(files) > 1 else None) or 'train'
        for span in spans:
            file = find_file(finder, span.video, span.where)
            subset = subset_named(span.split) if span.split else default
            if subset is None:
                raise span.error(f'the split is {span.split!r}; use train, val or test.')
            other_subset, other = first_use.setdefault(file or span.video, (subset, span))
            is_relabelled = class_key(other.label or '') != class_key(span.label or '')
            if subset != other_subset and (are_recordings or is_relabelled):
                raise span.error(
                    f'{span.video} is in {subset} here, and in {other_subset} at {other.where}. '
                    "Keep all of a video's labels in one subset."
                )
            times = None if span.start is None or span.end is None else (span.start, span.end)
            clip = Clip(span.video, file, span.label or '', span.group.casefold(), times=times)
            if are_recordings:
                subsets[subset].append(clip._replace(where=span.where))
            elif clip.label:
                subsets[subset].append(clip)
    return dict(subsets)


def _rows_as_spans(table: Table) -> Iterable[Span]:
    for row in table.rows:
        if 'split' in table.columns and not row.split:
            raise table.error(row.line, "the split is ''; use train, val or test.")
        where = f'{table.path}, line {row.line}'
        yield Span(where, row.video, row.label, group=row.group, split=row.split)


def _set_classes(catalog: Catalog, *, splits_cells: bool) -> None:
    cells = [clip.label for clip in catalog.clips() if clip.label]
    joined = catalog.joined_labels = joined_labels(set(cells)) if splits_cells else {}
    catalog.classes = classes_among(label for cell in cells for label in joined.get(cell, [cell]))


def read_tables(tables: Sequence[Table], finder: VideoFinder) -> Catalog:
    """Read tables that label whole videos."""
    tables, notes = [_with_further_labels(table) for table in tables], []
    for table in tables:
        notes += check_unread_columns(table)
        _check_labels(table)
    rows = {table.path: _rows_as_spans(table) for table in tables}
    catalog = Catalog(_clips_by_subset(rows, finder, are_recordings=False), [], notes=notes)
    _set_classes(catalog, splits_cells=True)
    catalog.unclear_labels = _label_errors(tables, catalog.joined_labels)
    return catalog


def catalog_of_spans(files: Mapping[str, Sequence[Span]], finder: VideoFinder) -> Catalog:
    """Match what `read_spans` found in each of `files` to the videos."""
    has_spans = not are_whole_clips([span for spans in files.values() for span in spans])
    catalog = Catalog(_clips_by_subset(files, finder, are_recordings=has_spans), [])
    catalog.has_spans = has_spans
    # JSON has lists for several labels, and its class names may be whole sentences.
    _set_classes(catalog, splits_cells=not any(path.lower().endswith('.json') for path in files))
    return catalog
