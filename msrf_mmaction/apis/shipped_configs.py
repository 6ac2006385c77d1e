"""Finding a config by name, among those that ship with this package and with MMAction2."""

from pathlib import Path

import mmaction

from ..core.errors import InputError

CONFIGS = (Path(__file__).parents[1] / 'configs').resolve()
STOCK = Path(mmaction.__file__).parent / '.mim'
_SUFFIXES = ('.py', '.json', '.yaml', '.yml')  # those that mmengine reads


def _by_name(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.rglob('*.py')) if '_base_' not in path.parts}


def find_config(path_or_name: str) -> Path:
    """Return the path if it is a file, or else the shipped config of that name, ours first."""
    if Path(path_or_name).is_file():
        if Path(path_or_name).suffix not in _SUFFIXES:
            raise InputError(
                f'{path_or_name} is not a config. Give a .py file, such as the one that '
                '`msrf prepare` writes.'
            )
        return Path(path_or_name)
    shipped = _by_name(CONFIGS)
    name = path_or_name.removeprefix('configs/').removeprefix('swap/').removesuffix('.py')
    if found := shipped.get(name) or _by_name(STOCK / 'configs').get(name):
        return found
    raise InputError(
        f'{path_or_name} is not a file, nor the name of a config in {STOCK / "configs"}, nor one '
        f'of ours: {", ".join(shipped)}.'
    )
