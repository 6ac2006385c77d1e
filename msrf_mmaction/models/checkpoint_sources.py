"""Two more places that mmengine loads checkpoints from: safetensors files, and timm by name."""

import os
from typing import Any

from mmengine.runner import CheckpointLoader
from mmengine.runner.checkpoint import load_from_local
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from ..errors import InputError


@CheckpointLoader.register_scheme(r'[^:]*\.safetensors$', force=True)
def load_from_safetensors(filename: str, map_location: Any = None) -> dict[str, Tensor]:
    try:
        return load_file(os.path.expanduser(filename))
    except SafetensorError as error:
        raise InputError(f'{filename} is damaged ({error}). Fetch it again.') from error


@CheckpointLoader.register_scheme(r'timm/[\w.-]+(?<!\.safetensors)$', force=True)
def load_from_timm(name: str, map_location: Any = None) -> Any:
    if os.path.isfile(name):
        return load_from_local(name, map_location)
    from huggingface_hub import hf_hub_download  # slow to import, and rarely needed

    try:
        path = hf_hub_download(name, 'model.safetensors')
    except OSError as error:
        raise InputError(
            f'{name} is not a file here, and could not be fetched from huggingface.co. Check the '
            f'name, or download its model.safetensors and give that path.\n{error}'
        ) from error
    return load_from_safetensors(path)
