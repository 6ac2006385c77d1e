"""Adapts a checkpoint's keys and shapes to a model with our backbone, or says why it cannot."""

import re
from collections.abc import Mapping

import torch.nn.functional as F
from mmengine.logging import print_log
from torch import Tensor, nn

from ..core.errors import InputError
from ..core.state_dicts import FILLED_ON_LOAD, State, check_shapes, first_names, without_prefix
from ..models.multi_scale import MultiScale
from ..models.multi_scale_conv import MultiScaleConv

_STEM = 'conv1.conv.weight'
_FROM_TORCHVISION = (
    (r'\bconv(\d)\.weight$', r'conv\1.conv.weight'),
    (r'\bbn(\d)\.', r'conv\1.bn.'),
    (r'\bdownsample\.0\.', 'downsample.conv.'),
    (r'\bdownsample\.1\.', 'downsample.bn.'),
)


def fit_weights(
    model: nn.Module, backbones: Mapping[str, nn.Module], weights: State, *, for_training: bool
) -> State:
    """Return `weights` under the model's keys and shapes.

    Args:
        backbones: Our backbones in the model, by the prefix of their keys.
        for_training: Whether training follows. If not, the weights must be ready for inference.
    """
    fitted = dict(weights)
    for prefix, backbone in backbones.items():
        if isinstance(backbone, MultiScale):
            stored, part = _stock_part(backbone, weights, prefix)
        else:
            stored = _stored_prefix(weights, prefix)
            part = without_prefix(weights, stored, only=r'(conv|bn|layer)\d')
        for key in [*(stored + key for key in part), 'fc.weight', 'fc.bias']:
            fitted.pop(key, None)
        if not isinstance(backbone, MultiScale):
            part = _adapt_resnet(backbone.state_dict(), part, for_training)
        _check_backbone(backbone, part, for_training)
        fitted |= {prefix + key: value for key, value in part.items()}
    own = model.state_dict()
    if '' in backbones:
        return {key: value for key, value in fitted.items() if key in own}
    rest = {key: value for key, value in own.items() if not key.startswith(tuple(backbones))}
    return fitted | _new_layers(rest, fitted, for_training)


def _stored_prefix(weights: State, prefix: str) -> str:
    for candidate in (prefix, 'backbone.', ''):
        if candidate + _STEM in weights or candidate + 'conv1.weight' in weights:
            return candidate
    raise InputError(
        f'It holds no ResNet backbone; its keys are {first_names(weights)}. Use a '
        'checkpoint of MSRFNet, of SlowOnly, or of an ImageNet ResNet.'
    )


def _stock_part(backbone: MultiScale, weights: State, prefix: str) -> tuple[str, State]:
    """Return the prefix that the backbone's keys have in `weights`, and its tensors without it."""
    own = backbone.state_dict()
    children = '|'.join(rf'{name}\.' for name, _ in backbone.named_children())
    for candidate in (prefix, 'backbone.', ''):
        part = without_prefix(weights, candidate, only=children)
        if part.keys() & own.keys():
            return candidate, part
    raise InputError(
        f'It holds no weights for {type(backbone).__name__}; its keys are {first_names(weights)}. '
        'Use a checkpoint of the stock backbone. An ImageNet ResNet goes in its `pretrained`.'
    )


def _adapt_resnet(own: State, weights: State, for_training: bool) -> State:
    if _STEM not in weights:
        for pattern, replacement in _FROM_TORCHVISION:
            weights = {re.sub(pattern, replacement, key): value for key, value in weights.items()}
    if weights[_STEM].dim() == 4:
        if not for_training:
            raise InputError('These are weights of an image model. Fine-tune before testing.')
        weights = {k: _inflate(v, own.get(k), is_stem=k == _STEM) for k, v in weights.items()}
    if for_training:  # non-local blocks are commonly added to, or dropped from, a trained network
        fresh = {key: value for key, value in own.items() if '.non_local_block.' in key}
        weights = fresh | {k: v for k, v in weights.items() if k in own or 'non_local' not in k}
    # A backbone with fewer stages takes the first ones.
    stages = {key.partition('.')[0] for key in own}
    return {key: value for key, value in weights.items() if key.partition('.')[0] in stages}


def _check_backbone(backbone: nn.Module, weights: State, for_training: bool) -> None:
    layers = {name: m for name, m in backbone.named_modules() if isinstance(m, MultiScaleConv)}
    for name, layer in layers.items():
        layer.check_trained_settings(weights, f'{name}.')
    # Stock backbones may start from weights that fit in part, such as RGB weights for optical flow.
    if not (for_training and isinstance(backbone, MultiScale)):
        check_shapes(backbone.state_dict(), weights)
    for name, layer in layers.items():
        if not (for_training or layer.can_act_as_plain or f'{name}.trained_scales' in weights):
            raise InputError(
                f'The weights were trained with one scale, so with scales {layer.scales} and '
                f'fusion={layer.fusion!r} their predictions would be wrong. Fine-tune from them '
                'first, or test with model.backbone.scales=1.'
            )


def _inflate(value: Tensor, target: Tensor | None, is_stem: bool) -> Tensor:
    """Spread a 2D kernel over time, so that a still video gives the image model's response."""
    if target is None or value.dim() != 4:
        return value
    extra_channels = target.shape[1] - value.shape[1]
    if is_stem and extra_channels > 0:
        value = F.pad(value, (0, 0, 0, 0, 0, extra_channels))
    elif is_stem and extra_channels < 0:  # flow or grey input: average over the colours
        value = value.sum(1, keepdim=True).expand(-1, target.shape[1], -1, -1) / target.shape[1]
    frames = target.shape[2]
    return value.unsqueeze(2).expand(-1, -1, frames, -1, -1) / frames


def _new_layers(own: State, weights: State, for_training: bool) -> State:
    """Return the model's initial values for the head and neck layers that do not match."""
    mismatches = {
        key: f'{tuple(weights[key].shape)} in the checkpoint, {tuple(value.shape)} here'
        if key in weights
        else 'not in the checkpoint'
        for key, value in own.items()
        if not key.endswith(FILLED_ON_LOAD)
        and (key not in weights or weights[key].shape != value.shape)
    }
    layers: dict[str, str] = {}
    for key, reason in mismatches.items():
        layers.setdefault(key.rpartition('.')[0], reason)
    listed = first_names([f'{layer} ({reason})' for layer, reason in layers.items()])
    if layers and not for_training:
        raise InputError(
            f'It does not fit {listed}, so it can only be fine-tuned, through load_from. To test '
            'or resume, use the config and model.cls_head.num_classes that it was trained with.'
        )
    if layers:
        print_log(f'Replaced for fine-tuning: {listed}.', logger='current')
    return {key: value for key, value in own.items() if key.rpartition('.')[0] in layers}
