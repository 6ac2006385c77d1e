"""Reading model indexes in OpenMMLab's format: ours, the user's, and stock SlowOnly's."""

from pathlib import Path
from typing import Any

import mmaction
import yaml

from ..core.errors import InputError
from .hashes import is_published

INDEX = 'model-index.yml'
PUBLISHED = 'published'
SHIPPED_INDEX = Path(__file__).parents[1] / INDEX
STOCK_INDEX = Path(mmaction.__file__).parent / '.mim/configs/recognition/slowonly/metafile.yml'
# MMAction2 replaced these two files, and its metafile still lists the earlier ones.
_KINETICS700 = 'slowonly_imagenet-pretrained-r50_16xb16-{}-steplr-150e_kinetics700-rgb'
_SLOWONLY_URL = 'https://download.openmmlab.com/mmaction/v1.0/recognition/slowonly'
_REPLACED = {
    _KINETICS700.format('4x16x1'): '20221013-98b1b0a7',
    _KINETICS700.format('8x8x1'): '20221013-15b93b10',
}


def read_index(path: Path) -> dict[str, Any]:
    """Return the file's contents, in which `Models` is a list of entries that each have a name."""
    try:
        index = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f'{path} cannot be read: {error}') from error
    models = (index.get('Models') or []) if isinstance(index, dict) else None
    if not isinstance(models, list) or not all(isinstance(m, dict) and 'Name' in m for m in models):
        raise InputError(f'{path} is not a model index: it needs Models, each with a Name.')
    return {**index, 'Models': models}


def weights_in(index: Path) -> dict[str, str]:
    """Each model's `Weights` as written, or '' if it has none."""
    return {str(m['Name']): str(m.get('Weights') or '') for m in read_index(index)['Models']}


def only_weights(index: Path, source: str) -> str:
    listed = [weights for weights in weights_in(index).values() if weights]
    if len(listed) != 1:
        raise InputError(
            f'{source} lists {len(listed)} checkpoints. Name one file. {", ".join(listed)}'.strip()
        )
    return listed[0]


def locate(index: Path, weights: str) -> str:
    """Return the path or URL of listed weights. A published copy next to the index wins."""
    folder = index.absolute().parent
    if '://' not in weights:
        return str(folder / weights)
    copy = folder / weights.rpartition('/')[2]
    return str(copy) if is_published(copy.name) and copy.is_file() else weights


def find_weights(name: str) -> str | None:
    """Return the URL or path for a zoo name, or None if no index has the name."""
    if name in _REPLACED:
        return f'{_SLOWONLY_URL}/{name}/{name}_{_REPLACED[name]}.pth'
    listed = False
    # The user's indexes come last, so that a local file cannot redirect a known name.
    for index in (SHIPPED_INDEX, STOCK_INDEX, Path(INDEX), Path(PUBLISHED, INDEX)):
        models = weights_in(index) if index.is_file() else {}
        if models.get(name):
            return locate(index, models[name])
        listed |= name in models
    if listed:
        raise InputError(f'The zoo has no trained weights for {name}. Run: msrf train {name}')
    return None
