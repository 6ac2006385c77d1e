"""The two-stream backbone: RGB frames in channels 1 to 3, the drawn skeleton in 4 to 6."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from mmaction.models.backbones import C2D, MobileNetV2, ResNet
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from ..core.errors import InputError
from .dilated3d import Dilated3D
from .msrf_resnet import MSRFP3DResNet

STREAMS = ('rgb', 'skeleton')
# A config that replaces both streams may still inherit these keys from its base config.
_INHERITED = {'widths', 'dilations', 'norm_cfg'}


def checked_streams(streams: str | Sequence[str]) -> tuple[str, ...]:
    named = {streams} if isinstance(streams, str) else set(streams)
    if not named or not named <= set(STREAMS):
        raise InputError(f"streams must be 'rgb', 'skeleton' or both, not {streams!r}.")
    return tuple(stream for stream in STREAMS if stream in named)


@MODELS.register_module()
class TwoStreamDilated3D(BaseModule):
    """Returns (RGB features, skeleton features), or just the features of a single stream.

    Args:
        streams: Which streams to build. A single stream accepts three channels or all six.
        rgb: Arguments of `Dilated3D` for this stream, or the config of any registered backbone.
        skeleton: The same, for the other stream.
        shrink_skeleton: Downscale the skeleton drawing by this factor. Lines need less resolution
            than frames do, and the stream's cost falls with the drawing's area.
        **shared: Arguments of `Dilated3D` for every stream that uses `Dilated3D`.
    """

    def __init__(
        self,
        streams: str | Sequence[str] = STREAMS,
        *,
        rgb: dict | None = None,
        skeleton: dict | None = None,
        shrink_skeleton: int = 1,
        **shared: Any,
    ) -> None:
        super().__init__()
        if type(shrink_skeleton) is not int or shrink_skeleton < 1:
            raise InputError(f'shrink_skeleton must be 1, 2, 3, ..., not {shrink_skeleton!r}.')
        self.shrink_skeleton = shrink_skeleton
        self.streams = checked_streams(streams)
        configs = {
            name: {'type': 'Dilated3D', **(config or {})}
            for name, config in zip(STREAMS, (rgb, skeleton), strict=True)
        }
        dilated = [name for name in STREAMS if configs[name]['type'] in ('Dilated3D', Dilated3D)]
        if not dilated and (unused := shared.keys() - _INHERITED):
            raise InputError(
                f'model.backbone.{min(unused)} would change nothing, since each stream has its own '
                'backbone. Set it under model.backbone.rgb or model.backbone.skeleton.'
            )
        for name in self.streams:
            stream = MODELS.build(shared | configs[name] if name in dilated else configs[name])
            if isinstance(stream, Dilated3D):
                stream.stream_name = name
            self.add_module(name, stream)

    def forward(self, x: Tensor) -> Any:
        if x.shape[1] == 6:
            inputs = dict(zip(STREAMS, x.split(3, dim=1), strict=True))
        elif x.shape[1] == 3 and len(self.streams) == 1:
            inputs = {self.streams[0]: x}
        else:
            raise InputError(
                f'The streams {self.streams} cannot take {x.shape[1]} channels. Two streams need '
                'six: put LoadSkeleton and RenderSkeleton in the pipeline.'
            )
        if 'skeleton' in self.streams and self.shrink_skeleton > 1:
            square = (1, self.shrink_skeleton, self.shrink_skeleton)
            inputs['skeleton'] = F.avg_pool3d(inputs['skeleton'].float(), square).to(x.dtype)
        features = tuple(_run_stream(getattr(self, name), inputs[name]) for name in self.streams)
        return features if len(features) > 1 else features[0]


def _takes_images(stream: nn.Module) -> bool:
    if isinstance(stream, ResNet | MobileNetV2):
        return not isinstance(stream, C2D)
    return any(kind.__module__.startswith('mmpretrain.') for kind in type(stream).__mro__)


def _as_clips(features: Any, count: int) -> Any:
    if isinstance(features, Tensor):
        return features.unflatten(0, (count, -1)).transpose(1, 2)
    return tuple(_as_clips(part, count) for part in features)


def _run_stream(stream: nn.Module, clips: Tensor) -> Any:
    if not _takes_images(stream):
        # Our backbones choose their own layout. Stock ones call `view` and need contiguous input.
        is_ours = isinstance(stream, Dilated3D | MSRFP3DResNet)
        return stream(clips if is_ours else clips.contiguous())
    count, _, frames = clips.shape[:3]
    # TSM and similar models split the batch into clips by this number. A wrong one mixes videos.
    if (segments := getattr(stream, 'num_segments', frames)) != frames:
        raise InputError(
            f'{type(stream).__name__} is built for clips of {segments} frames, and these have '
            f'{frames}. Give that stream num_segments={frames}.'
        )
    return _as_clips(stream(clips.transpose(1, 2).flatten(0, 1).contiguous()), count)
