"""Writing a checkpoint to share, with only the weights, class names and prediction config."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmengine.config import Config

from ...checkpoints import zoo
from ...checkpoints.hashes import hashed_name
from ...core.atomic import atomic_path
from ...core.errors import InputError
from ...core.files import PathLike
from ...core.outputs import check_output
from ...models import MSRFP3DResNet, TwoStreamDilated3D
from ...models.snippets import SnippetBackbone
from ..trained import Trained, load_trained
from .index import with_entry

_FAMILIES = {
    MSRFP3DResNet: ('msrf', 'MSRFNet'),
    TwoStreamDilated3D: ('two_stream', 'Two-Stream 3D Dilated'),
    SnippetBackbone: ('small', None),
}


class Published(NamedTuple):
    name: str
    checkpoint: Path
    config: Path
    model_index: Path


def refuse_paths(part: Any, source: PathLike, key: str = '') -> None:
    """Raise if a config still holds a path, such as a custom step's, that would become public."""
    if isinstance(part, Mapping):
        for name, value in part.items():
            refuse_paths(value, source, name)
    elif isinstance(part, list | tuple):
        for value in part:
            refuse_paths(value, source, key)
    elif isinstance(part, str | Path) and re.search(r'[/\\]', str(part)):
        raise InputError(
            f'The config of {source} has {key}={str(part)!r}, a path that would become public. '
            'Give a config without it as --config FILE.'
        )


def _checkpoint_content(trained: Trained) -> dict[str, Any]:
    cfg = Config({'custom_imports': {'imports': ['msrf_mmaction']}, **trained.cfg.to_dict()})
    meta: dict[str, Any] = {'cfg': cfg.pretty_text}
    if trained.has_names:
        meta['dataset_meta'] = {'classes': trained.classes}
    weights = {
        key: value.clone(memory_format=torch.contiguous_format)
        for key, value in trained.model.state_dict().items()
    }
    return {'meta': meta, 'state_dict': weights}


def publish(
    source: PathLike,
    out: PathLike = zoo.PUBLISHED,
    *,
    name: str | None = None,
    url: str | None = None,
    config: PathLike | None = None,
    label_map: PathLike | None = None,
    replace: bool = False,
) -> Published:
    """Write NAME_sha256-HASH.pth and its config into `out`, and list them in its model-index.yml.

    `source`, `config` and `label_map` are as in `load_trained`.

    Args:
        name: The model's name in the zoo. By default, its kind of network and number of classes.
        url: The folder that the checkpoint will be served from. By default, beside the index.
        replace: Replace an entry that has the same name but different weights.
    """
    if name is not None and not re.fullmatch(r'\w[\w-]{0,149}', name, re.ASCII):
        raise InputError(f'--name must be 1 to 150 ASCII letters, digits, _ or -, not {name!r}.')
    if name is not None and name in zoo.weights_in(zoo.STOCK_INDEX):
        raise InputError(f"{name} is the name of one of MMAction2's models. Give another --name.")
    if url is not None and not re.fullmatch(r'(https?://[^/@?#]+(/[^?#]*)?|hf://[^?#]+)', url):
        raise InputError('--url must be an http(s):// or hf:// folder, with no password or query.')
    out, index = Path(out), Path(out, zoo.INDEX)
    check_output(index, ['.yml'])
    trained = load_trained(source, config=config, device='cpu', label_map=label_map)
    refuse_paths(trained.cfg.to_dict(), source)
    backbone = trained.model.backbone
    kind, collection = _FAMILIES.get(type(backbone), ('model', None))
    name = name or f'{kind}_{len(trained.classes)}_classes'
    content = _checkpoint_content(trained)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix='.partial-', dir=out) as scratch:
        saved = Path(scratch, 'weights.pth')
        with saved.open('wb') as file:  # given a path, torch would store the file's name
            torch.save(content, file)
        checkpoint = out / hashed_name(name, saved)
        config_file = checkpoint.with_suffix('.py')
        entry: dict[str, Any] = {
            'Name': name,
            **({'In Collection': collection} if collection else {}),
            'Config': config_file.name,
            'Metadata': {
                'Architecture': type(backbone).__name__,
                'Parameters': sum(part.numel() for part in trained.model.parameters()),
                'Classes': len(trained.classes),
            },
            'Results': [],
            'Weights': f'{url.rstrip("/")}/{checkpoint.name}' if url else checkpoint.name,
        }
        texts = with_entry(index, entry, replace=replace)
        saved.replace(checkpoint)
    if not config_file.exists():  # an existing file is for these weights, and may have been edited
        texts = {config_file: content['meta']['cfg'], **texts}
    for path, text in texts.items():
        with atomic_path(path) as partial:
            partial.write_text(text, encoding='utf-8')
    return Published(name, checkpoint, config_file, index)
