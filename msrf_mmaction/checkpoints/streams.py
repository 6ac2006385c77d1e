"""Starting a two-stream model from checkpoints that hold one stream each."""

from mmengine.logging import print_log
from torch import nn

from ..core.errors import InputError
from ..core.state_dicts import State, check_shapes
from ..models.msrf_resnet import MSRFP3DResNet
from ..models.multi_scale import MultiScale
from ..models.two_stream import STREAMS, TwoStreamDilated3D


def fit_streams(
    model: nn.Module,
    prefix: str,
    backbone: TwoStreamDilated3D,
    weights: State,
    *,
    for_training: bool,
) -> State:
    """Return weights for every stream. For training, a missing stream keeps its initial ones."""
    if 'rgb' in backbone.streams and not _under(weights, f'{prefix}rgb.'):
        weights = _ordinary_backbone_as_rgb(weights, prefix)
    stored = [name for name in backbone.streams if _under(weights, f'{prefix}{name}.')]
    absent = [name for name in backbone.streams if name not in stored]
    if not stored or (absent and not for_training):
        raise InputError(
            f'It holds no {" or ".join(absent)} stream. Use it as load_from for training. To '
            'test one stream, name it in model.backbone.streams and model.cls_head.streams.'
        )
    own = model.state_dict()
    for name in stored:
        if not isinstance(getattr(backbone, name), MSRFP3DResNet | MultiScale):  # checked later
            check_shapes(_under(own, f'{prefix}{name}.'), _under(weights, f'{prefix}{name}.'))
    for name in absent:
        print_log(
            f'The {name} stream is not in the checkpoint, and stays as initialised.', 'current'
        )
        weights = weights | _under(own, f'{prefix}{name}.', f'cls_head.fc_cls.{name}.')
    headless = [name for name in stored if not _under(weights, f'cls_head.fc_cls.{name}.')]
    if len(headless) == 1:  # give a one-stream model's classifier to the stream that lacks one
        for key in _under(own, f'cls_head.fc_cls.{headless[0]}.'):
            if (plain := key.replace(f'.{headless[0]}.', '.')) in weights:
                weights[key] = weights.pop(plain)
    others = set(STREAMS) - set(backbone.streams)
    unused = tuple(f'{part}{name}.' for name in others for part in (prefix, 'cls_head.fc_cls.'))
    return {key: value for key, value in weights.items() if not key.startswith(unused)}


def _ordinary_backbone_as_rgb(weights: State, prefix: str) -> State:
    ordinary = _under(weights, prefix).keys() - _under(weights, f'{prefix}skeleton.').keys()
    return {
        f'{prefix}rgb.{key.removeprefix(prefix)}' if key in ordinary else key: value
        for key, value in weights.items()
    }


def _under(state: State, *prefixes: str) -> State:
    return {key: value for key, value in state.items() if key.startswith(prefixes)}
