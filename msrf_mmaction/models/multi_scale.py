"""MSRFNet's scales for MMAction2's own convolutional backbones."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.models import backbones
from mmaction.registry import MODELS
from torch import Tensor, nn

from ..core.errors import InputError
from ..ops.layout import channels_first
from .multi_scale_conv import MultiScaleConv2d, MultiScaleConv3d, checked_scales, keeps_size

# Listed by name, because some other backbones read a layer's weight without calling the layer.
BASES = (
    *('ResNet', 'ResNetTSM', 'TANet', 'C2D', 'MobileNetV2', 'MobileNetV2TSM', 'C3D', 'ResNet3d'),
    *('ResNet3dSlowOnly', 'ResNet3dSlowFast', 'ResNet2Plus1d', 'ResNet3dCSN', 'X3D'),
    'RGBPoseConv3D',
)
_CONVOLUTIONS = nn.Conv2d, nn.Conv3d


@MODELS.register_module()
class MultiScale(nn.Module):
    """The stock backbone `base`, with each spatial 3x3 kernel applied at several dilations.

    The result is an instance of both `MultiScale` and `base`, so it has the stock attributes,
    state-dict keys, initialisation and freezing. With learned fusion and scale 1 among the scales,
    it computes what `base` does until it is trained.

    Args:
        base: The name of the stock backbone, one of `BASES`.
        scales: The dilations, multiplied by each layer's own dilation.
        fusion: 'sum' adds the scales, as in the paper. 'learned' weighs each scale and channel.
        fast: Use the fast paths. Without them, the layers run one convolution for each scale.
        **kwargs: Any argument of `base`.
    """

    def __new__(cls, base: Any = None, *args: Any, **kwargs: Any) -> 'MultiScale':
        if cls is not MultiScale:  # a copy, or an unpickled model
            return super().__new__(cls)
        name = getattr(base, '__name__', base)
        if name not in BASES:
            raise InputError(f'MultiScale does not support base={name!r}. Use {", ".join(BASES)}.')
        return super().__new__(_SUBCLASSES[f'MultiScale{name}'])

    def __init__(
        self,
        base: str | type,
        scales: int | Sequence[int] = (1, 2, 3),
        fusion: str = 'learned',
        *,
        fast: bool = True,
        **kwargs: Any,
    ) -> None:
        scales = checked_scales(scales, fusion)
        try:
            super().__init__(**kwargs)
        except TypeError as error:
            raise InputError(
                f'MultiScale cannot build base={base!r} from these settings: {error}. '
                "Is it the backbone's type in the config that you inherit from?"
            ) from error
        self.scales, self.fusion = scales, fusion
        for name, plain in list(self.named_modules()):
            if _is_spatial_3x3(plain):
                kind = MultiScaleConv2d if isinstance(plain, nn.Conv2d) else MultiScaleConv3d
                layer = kind(plain, scales, fusion, fast)
                # Now, because stock code copies ImageNet weights in without telling the layer.
                layer.start_as_plain()
                parent, _, child = name.rpartition('.')
                setattr(self.get_submodule(parent), child, layer)
        # The fast paths then need no copies. Depthwise networks are slower in this layout.
        convolutions = [layer for layer in self.modules() if isinstance(layer, _CONVOLUTIONS)]
        self.is_channels_last = fast and all(layer.groups == 1 for layer in convolutions)
        for conv in convolutions if self.is_channels_last else ():
            is_2d = isinstance(conv, nn.Conv2d)
            conv.to(memory_format=torch.channels_last if is_2d else torch.channels_last_3d)

    def forward(self, *args: Any, **kwargs: Any) -> Tensor | tuple[Tensor, ...]:
        output = super().forward(*args, **kwargs)
        if not self.is_channels_last:
            return output
        if isinstance(output, tuple):
            return tuple(map(channels_first, output))
        return channels_first(output)

    def train(self, mode: bool = True) -> 'MultiScale':
        super().train(mode)  # stock backbones return None
        return self


def _is_spatial_3x3(layer: nn.Module) -> bool:
    return (
        isinstance(layer, _CONVOLUTIONS) and layer.kernel_size[-2:] == (3, 3) and keeps_size(layer)
    )


_SUBCLASSES = {
    f'MultiScale{name}': type(
        f'MultiScale{name}', (MultiScale, getattr(backbones, name)), {'__module__': __name__}
    )
    for name in BASES
}
globals().update(_SUBCLASSES)  # pickle finds a class by its name
