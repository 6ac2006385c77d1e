"""Turning the name given as `--backbone` into the config of the small recipe's frozen encoder."""

import os
import re
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from ...checkpoints import zoo
from ...checkpoints.prediction_config import prediction_config
from ...core.errors import InputError, short_message
from ..trained import load_trained

_DINOV2 = re.compile(r'(?:facebook/)?dinov2[-_](small|base|large|giant)')
_TRIAL_CLIP = 1, 3, 8, 64, 64


def _video_model(source: str) -> Any:
    """Return the model's config. MMAction2 ships those of its zoo, so they need no download."""
    for entry in zoo.read_index(zoo.STOCK_INDEX)['Models']:
        if entry['Name'] == source:
            stock = Config.fromfile(zoo.STOCK_INDEX.parents[3] / entry['Config'])
            return prediction_config(stock.to_dict(), trusted=True).model
    return load_trained(source, device='cpu').cfg.model


def _zoo_encoder(source: str) -> dict[str, Any]:
    model = _video_model(source).to_dict()
    unfit = f'--backbone {source}: its network must map an RGB clip to one feature map over time'
    init_default_scope('mmaction')
    network = MODELS.build(model['backbone'])
    network.eval()
    try:
        with torch.no_grad():
            maps = network(torch.zeros(_TRIAL_CLIP))
    except (RuntimeError, ValueError, InputError) as error:
        raise InputError(f'{unfit}, but failed: {short_message(error)}') from error
    if not (isinstance(maps, torch.Tensor) and maps.dim() == 5):
        raise InputError(f'{unfit}, as SlowOnly, I3D and MSRFNet do.')
    preprocessor = model.get('data_preprocessor') or {}
    return dict(
        type='ZooEncoder',
        backbone=model['backbone'],
        channels=maps.shape[1],
        pretrained=os.path.abspath(source) if os.path.exists(source) else source,
        **{key: preprocessor[key] for key in ('mean', 'std') if preprocessor.get(key)},
    )


def encoder_named(name: str) -> dict[str, Any]:
    """Return the encoder for a timm model, a DINOv2 on Hugging Face, a zoo name or a checkpoint."""
    import timm  # slow to import, and only this option needs it

    if size := _DINOV2.fullmatch(name):
        name = f'vit_{size[1]}_patch14_dinov2.lvd142m'
    short = name.removeprefix('timm/')
    if os.path.isfile(name) or not timm.is_model(short):
        if name != short or not (os.path.exists(name) or '/' in name or zoo.find_weights(name)):
            raise InputError(
                f'--backbone {name} is no model of timm, no zoo name and no checkpoint. Examples '
                'are facebook/dinov2-base and resnet50.a1_in1k.'
            )
        return _zoo_encoder(name)
    architecture = short.partition('.')[0]
    published = timm.list_pretrained(f'{architecture}.*')
    if not published or short not in (architecture, *published):
        others = f' It has them for {", ".join(published[:5])}.' if published else ''
        raise InputError(f'--backbone {name}: timm has no weights of that name.{others}')
    return dict(type='TimmEncoder', name=short)
