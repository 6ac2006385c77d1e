"""Finding the videos whose skeletons would stop training."""

from pathlib import Path

from ..datasets.catalog import Catalog
from ..errors import InputError
from ..skeleton.sources import Source
from .prepare_checks import drop_faulty, files_of


def drop_without_skeletons(
    catalog: Catalog, root: Path, skeletons: Source, workers: int | None
) -> None:
    """Training would stop at each such video, which for validation may be hours in."""
    files, faults = files_of(catalog), {}
    skeletons.check_distinct(f'{root}/{file}' for file in files)
    for file in files:
        try:
            skeletons.entry(f'{root}/{file}')
        except InputError as error:
            faults[file] = ('without skeletons', str(error))
    if files and len(faults) == len(files):
        raise InputError(f'No video in {root} has usable skeletons. {faults[files[0]][1]}')
    drop_faulty(catalog, faults)
