"""Reading a dataset from the user's own tables of videos and labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..core.errors import InputError
from .catalog import Catalog, Clip, subset_in_name, subset_named
from .label_maps import class_key, classes_among
from .tables import Row, Table
from .tables.unclear_labels import unclear_labels
from .tables.unread_columns import check_unread_columns
from .video_files import VideoFinder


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


def _label_errors(tables: Sequence[Table]) -> dict[str, InputError]:
    first_use: dict[str, tuple[Table, int]] = {}
    for table in tables:
        for row in table.rows:
            first_use.setdefault(row.label, (table, row.line))
    counts, errors = Counter(row.label for table in tables for row in table.rows), {}
    has_header, are_bare = all(t.headings for t in tables), any(t.has_bare_labels for t in tables)
    for label, reading in unclear_labels(counts, has_header=has_header, are_bare=are_bare):
        table, line = first_use[label]
        errors[label] = table.error(
            line,
            f'{label!r} may be {reading}, but a video takes one label, for its whole length. If '
            'it is the name of one class, list the classes in a file and give it as --label-map.',
        )
    return errors


def read_tables(tables: Sequence[Table], finder: VideoFinder) -> Catalog:
    """Read the tables. If there are several, a name such as val.csv gives a table its subset."""
    subsets, notes = defaultdict(list), []
    labelled: dict[str, tuple[Table, Row]] = {}
    for table in tables:
        notes += check_unread_columns(table)
        _check_labels(table)
        default = (subset_in_name(table.path) if len(tables) > 1 else None) or 'train'
        for row in table.rows:
            found = finder.find(row.video)
            if len(found) > 1:
                problem = f'{row.video} could be {found[0]} or {found[1]}. Give its whole path.'
                raise table.error(row.line, problem)
            file = found[0] if found else None
            other, earlier = labelled.setdefault(file or row.video, (table, row))
            if earlier is not row and class_key(earlier.label) != class_key(row.label):
                raise table.error(
                    row.line,
                    f'{file or row.video} is {row.label!r} here and {earlier.label!r} in '
                    f'{other.path}, line {earlier.line}. A video takes one label.',
                )
            clip = Clip(row.video, file, row.label, row.group.casefold())
            subset = subset_named(row.split) if 'split' in table.columns else default
            if subset is None:
                raise table.error(row.line, f'the split is {row.split!r}; use train, val or test.')
            subsets[subset].append(clip)
    classes = classes_among(clip.label for clips in subsets.values() for clip in clips)
    return Catalog(dict(subsets), classes, notes=notes, unclear_labels=_label_errors(tables))
