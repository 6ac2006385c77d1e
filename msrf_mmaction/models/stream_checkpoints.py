"""Starting a two-stream model from checkpoints that hold one stream each."""

from mmengine.logging import print_log
from torch import nn

from ..errors import InputError
from .checkpoint_fitting import State, check_shapes
from .msrf_resnet import MSRFP3DResNet
from .two_stream import TwoStreamDilated3D


def fit_streams(
    model: nn.Module, prefix: str, backbone: TwoStreamDilated3D, weights: State, *, as_start: bool
) -> State:
    """Return `weights` with every stream whole; for training, an absent one keeps its values."""
    stored = {name for name in backbone.streams if _under(weights, f'{prefix}{name}.')}
    if not stored and 'rgb' in backbone.streams and not _under(weights, f'{prefix}skeleton.'):
        # An ordinary recogniser is an RGB stream.
        weights = {
            key.replace(prefix, f'{prefix}rgb.', 1) if key.startswith(prefix) else key: value
            for key, value in weights.items()
        }
        stored = {'rgb'} if _under(weights, f'{prefix}rgb.') else set()
    absent = [name for name in backbone.streams if name not in stored]
    if not stored or (absent and not as_start):
        raise InputError(
            f'It holds no {" or ".join(absent)} stream. One stream can start a training run, as '
            'load_from; to test it, name it in model.backbone.streams and model.cls_head.streams.'
        )
    own = model.state_dict()
    for name in stored:
        if not isinstance(getattr(backbone, name), MSRFP3DResNet):  # which has its own checks
            check_shapes(_under(own, f'{prefix}{name}.'), _under(weights, f'{prefix}{name}.'))
    for name in absent:
        print_log(
            f'The checkpoint has no {name} stream, which keeps its own start.', logger='current'
        )
        weights = (
            weights | _under(own, f'{prefix}{name}.') | _under(own, f'cls_head.fc_cls.{name}.')
        )
    if len(stored) == 1:  # a stock head's layer belongs to the only stream
        for kind in ('weight', 'bias'):
            key = f'cls_head.fc_cls.{min(stored)}.{kind}'
            if key in own and f'cls_head.fc_cls.{kind}' in weights:
                weights[key] = weights.pop(f'cls_head.fc_cls.{kind}')
    unused = tuple(
        f'{part}{name}.'
        for name in {'rgb', 'skeleton'} - set(backbone.streams)
        for part in (prefix, 'cls_head.fc_cls.')
    )
    return {key: value for key, value in weights.items() if not key.startswith(unused)}


def _under(state: State, prefix: str) -> State:
    return {key: value for key, value in state.items() if key.startswith(prefix)}
