"""Holding out validation and test videos from a dataset that has no such subsets."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from ...annotations.catalog import Catalog, Clip
from ...annotations.holdout import hold_out
from ...annotations.stretches import hold_out_by_time
from ...core.errors import InputError

DEFAULT_VAL_SHARE = 0.2
_START_AGAIN = 'Add --new-split if no model that you will score was trained on the earlier lists.'


def shares_to_set_aside(catalog: Catalog, **shares: float) -> dict[str, float]:
    if catalog.official or 'train' not in catalog.subsets:
        return {}
    return {name: share for name, share in shares.items() if share and name not in catalog.subsets}


def _divide_by_time(catalog: Catalog, shares: Mapping[str, float]) -> None:
    remaining = 1.0
    for subset, share in shares.items():
        sides = hold_out_by_time(catalog.subsets['train'], share / remaining)
        catalog.subsets['train'], catalog.subsets[subset] = sides
        remaining -= share
    catalog.notes.append(
        'No whole recording can be set aside, so the end of each is, after a gap. The score will '
        'be too high for other scenes and people.'
    )


def set_aside(
    catalog: Catalog,
    shares: Mapping[str, float],
    seed: int,
    digests: Mapping[str, str],
    trained_on: Collection[str],
    *,
    uses_val: bool = True,
) -> None:
    """Move `shares` of the training clips to other subsets. Files in `trained_on` never move.

    Args:
        uses_val: False if the config trains on 'val' too, which may then be impossible to fill.
    """
    for subset, clips in catalog.subsets.items():
        seen = sorted({clip.file for clip in clips if clip.file and clip.file in trained_on})
        if seen and subset != 'train':
            catalog.notes.append(
                f'Your {subset} subset has videos that an earlier run listed for training '
                f'({len(seen):,}, such as {seen[0]}). Score only newly trained models on it.'
            )
    if not shares:
        return

    def divide(must_stay: Collection[str]) -> dict[str, list[Clip]]:
        clips, held, remaining = catalog.subsets['train'], {}, 1.0
        for subset, share in shares.items():
            clips, held[subset] = hold_out(clips, share / remaining, seed, digests, must_stay)
            remaining -= share
        return {**held, 'train': clips}

    needed = [subset for subset in shares if uses_val or subset != 'val']
    fresh = divide(())  # what --new-split would give
    if catalog.has_spans and not all(any(c.label for c in fresh[subset]) for subset in needed):
        _divide_by_time(catalog, shares)
        return
    subsets = divide(trained_on) if trained_on else fresh
    for subset in needed:
        if subsets[subset]:
            continue
        if fresh[subset]:
            raise InputError(
                f'No video can be set aside as {subset}: an earlier run listed the remaining ones, '
                f'or others of their groups, for training. {_START_AGAIN} Otherwise add videos.'
            )
        raise InputError(
            f'No video can be set aside as {subset}: some class needs at least two videos that '
            'are not copies of each other, or clips of one recording or group.'
            + ''.join(f'\n{note}' for note in catalog.notes)
        )
    if any(subsets[subset] != fresh[subset] for subset in needed):
        catalog.notes.append(
            'Videos that an earlier run listed for training stay in training, whatever the seed '
            f'and the shares. {_START_AGAIN}'
        )
    catalog.subsets.update({subset: clips for subset, clips in subsets.items() if clips})


def check_enough_to_cross_validate(clips: Sequence[Clip]) -> None:
    if max(Counter(clip.label for clip in clips).values(), default=2) < 2:
        raise InputError(
            'No video can be set aside to measure the accuracy: some class needs at least two '
            'videos.'
        )
