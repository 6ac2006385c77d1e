"""What each level of a tree of folders means: the class, a group such as a person, or nothing."""

import re
from collections import Counter
from collections.abc import Sequence

from ..core.errors import InputError

Folders = Sequence[str]  # the folders in one video's path, outermost first
Levels = Sequence[str]  # 'class', 'group' or 'any' for each level, outermost first

_SHOWN = 4
_NUMBERED_GROUP = re.compile(
    r'(subj(ect)?|person|participant|actor|performer|signer|user|patient|volunteer'
    r'|session|rec(ording)?|take|trial|vid(eo)?|clip)[\W_]*\d+'
)


def parse_levels(text: str, *, needs_class: bool = True) -> Levels:
    """Parse the value of --folders. `needs_class` is false when a table gives the labels."""
    levels = re.split(r'\s*[/\\]\s*', text.lower().strip('/\\ '))
    counts = Counter(levels)
    if counts.keys() - {'class', 'group', 'any'} or counts['group'] > 1:
        raise InputError(
            f'--folders {text}: write class, group or any for each level of folders, such as '
            'group/class, with at most one group. Do not count train, val and test folders.'
        )
    if needs_class and counts['class'] != 1:
        raise InputError(f'--folders {text}: exactly one level must be the class.')
    return levels


def folder_for(role: str, levels: Levels, folders: Folders) -> str:
    """Return the name of a video's 'class' or 'group' folder, or '' if it has none."""
    return dict(zip(levels, folders, strict=False)).get(role, '')


def summarise(levels: Levels, paths: Sequence[Folders]) -> str:
    """For example 'classes jump, walk; groups ann, bob'."""
    parts = []
    for role, plural in (('class', 'classes'), ('group', 'groups')):
        if names := sorted({folder_for(role, levels, folders) for folders in paths} - {''}):
            more = f' and {len(names) - _SHOWN:,} more' if len(names) > _SHOWN else ''
            parts.append(f'{plural} {", ".join(names[:_SHOWN])}{more}')
    return '; '.join(parts)


def _is_redundant(paths: Sequence[Folders], depth: int) -> bool:
    """Whether the level separates no videos, as in jump/videos/ or jump/jump/."""
    names = {folders[depth] for folders in paths}
    return len(names) == 1 or all(folders[depth] == folders[depth - 1] for folders in paths)


def _holds_groups(paths: Sequence[Folders], depth: int) -> bool:
    """Whether the level's names show that they are people or recordings, and not classes."""
    names = {folders[depth].casefold() for folders in paths}
    if all(map(_NUMBERED_GROUP.fullmatch, names)):
        return True
    pairs = {(folders[depth - 1], folders[depth]) for folders in paths}
    if depth == 0 or len(pairs) > len(names):  # a name under several parents may be a class
        return False
    # Recordings differ only by a number or a date, as v_jump_01 and v_walk_02 do, or hold one clip.
    patterns = {re.sub(r'\d+', '0', name.replace(parent, '')) for parent, name in pairs}
    return len(names) == len(paths) or (len(patterns) == 1 and '0' in patterns.pop())


def possible_levels(paths: Sequence[Folders]) -> list[Levels]:
    """Return the possible meanings of the levels: just one if the folder names leave no doubt."""
    depths = sorted(len(folders) for folders in paths if folders)
    usual_depth = depths[len(depths) // 2] if depths else 0
    if usual_depth < 2 or len({folders[0] for folders in paths if folders}) < 2:
        return [('class', 'group')]
    deep = [folders for folders in paths if len(folders) >= usual_depth]
    informative = [at for at in range(usual_depth) if at == 0 or not _is_redundant(deep, at)]
    groups = [depth for depth in informative if _holds_groups(deep, depth)]
    readings: list[Levels] = []
    for class_depth in [depth for depth in informative if depth not in groups] or informative:
        others = (at for at in [*groups, *informative, usual_depth] if at != class_depth)
        roles = {class_depth: 'class', next(others): 'group'}
        readings.append([roles.get(depth, 'any') for depth in range(max(roles) + 1)])
    return readings
