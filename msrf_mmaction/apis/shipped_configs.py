"""The configs that come with the package."""

from pathlib import Path

from ..errors import InputError

CONFIGS = (Path(__file__).parents[1] / 'configs').resolve()


def find_config(path_or_name: str) -> Path:
    """Return the file itself, or else the shipped config of that name."""
    if Path(path_or_name).is_file():
        return Path(path_or_name)
    shipped = {
        path.stem: path for path in sorted(CONFIGS.rglob('*.py')) if '_base_' not in path.parts
    }
    name = path_or_name.removeprefix('configs/').removeprefix('swap/').removesuffix('.py')
    if name not in shipped:
        raise InputError(
            f'{path_or_name} is not a file, nor a shipped config: {", ".join(shipped)}.'
        )
    return shipped[name]
