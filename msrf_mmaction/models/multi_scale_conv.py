"""MSRFNet's multi-scale layer: one kernel applied at several dilations, and summed."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.conv import _ConvNd
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from ..core.errors import InputError
from ..ops import depthwise, dispatch
from ..ops.definition import Geometry, convolve_per_scale


def checked_scales(scales: Any, fusion: str) -> tuple[int, ...]:
    """Check a backbone's `scales` and `fusion`, and return the scales in increasing order."""
    if fusion not in ('learned', 'sum'):
        raise InputError(f"fusion must be 'learned' or 'sum', not {fusion!r}.")
    listed = list(scales) if isinstance(scales, Sequence) else [scales]
    are_positive = all(type(scale) is int and scale > 0 for scale in listed)
    if not listed or not are_positive or len(set(listed)) < len(listed):
        raise InputError(
            f'scales must be distinct positive integers, like (1, 2, 3), not {scales!r}.'
        )
    return tuple(sorted(listed))


def keeps_size(conv: Any) -> bool:
    """Whether the convolution has 'same' zero padding, and one dilation for height and width."""
    sides = zip(conv.kernel_size, conv.dilation, conv.padding, strict=False)
    return (
        conv.padding_mode == 'zeros'
        and conv.dilation[-2] == conv.dilation[-1]
        and all(taps % 2 and padding == taps // 2 * dilation for taps, dilation, padding in sides)
    )


def is_plain(conv: Any) -> bool:
    """Whether the convolution has no bias, no groups, and 'same' padding."""
    return conv.bias is None and conv.groups == 1 and keeps_size(conv)


class MultiScaleConv(_ConvNd):
    """Replaces the convolution `plain`, and reuses its parameters and settings.

    Its state dict adds `trained_scales`, unless the only scale is 1. Learned fusion of several
    scales also adds `scale_weights`, of shape (scales, input channels).
    """

    scale_weights: nn.Parameter | None

    def __init__(self, plain: Any, scales: tuple[int, ...], fusion: str, fast: bool = True) -> None:
        names = 'in_channels', 'out_channels', 'kernel_size', 'stride', 'padding', 'dilation'
        settings = {name: getattr(plain, name) for name in names}
        super().__init__(**settings, groups=plain.groups, bias=False, device='meta')
        self.weight, self.bias = plain.weight, plain.bias
        self.scales, self.fusion, self.fast = scales, fusion, fast
        is_2d = isinstance(plain, nn.Conv2d)
        time: Any = (1,) if is_2d else ()
        kernel, stride, dilation = (
            time + settings[n] for n in ('kernel_size', 'stride', 'dilation')
        )
        dilations = tuple(scale * dilation[1] for scale in scales)
        self.geometry = Geometry(kernel, stride, dilations, dilation[0], plain.groups, is_2d)
        is_weighted = fusion == 'learned' and len(scales) > 1
        ones = nn.Parameter(torch.ones(len(scales), self.in_channels))
        self.register_parameter('scale_weights', ones if is_weighted else None)
        self.register_buffer('trained_scales', None if scales == (1,) else torch.tensor(scales))

    @property
    def can_act_as_plain(self) -> bool:
        """Whether this layer can reproduce the output of single-scale weights."""
        return self.scales == (1,) or (1 in self.scales and self.scale_weights is not None)

    def start_as_plain(self) -> None:
        """Give the larger scales a weight of zero, if that leaves the plain convolution."""
        if self.scale_weights is not None and self.can_act_as_plain:
            nn.init.zeros_(self.scale_weights[1:])

    # mmcv's and mmengine's conv-BN shortcuts call this and bypass `forward`.
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # A dispatch mode, such as torch's FlopCounterMode, sees only torch's own operators.
        if not self.fast or is_in_torch_dispatch_mode():
            convolve = convolve_per_scale
        elif depthwise.suits(input, self.geometry, self.in_channels):
            convolve = depthwise.convolve
        else:
            convolve = dispatch.convolve
        if self.geometry.is_2d:
            clips, kernel = input.unsqueeze(2), weight.unsqueeze(2)
            out = convolve(clips, kernel, self.scale_weights, self.geometry).squeeze(2)
        else:
            out = convolve(input, weight, self.scale_weights, self.geometry)
        if input.is_contiguous() and weight.is_contiguous():
            out = out.contiguous()  # as from torch's convolution; stock code may call `view` on it
        return out if bias is None else out + bias.view(-1, *[1] * (out.dim() - 2)).to(out.dtype)

    def check_trained_settings(self, state: dict[str, Tensor], prefix: str) -> None:
        """Raise if the weights were trained with other scales or need learned fusion."""
        if prefix + 'trained_scales' not in state:
            return
        trained = tuple(round(scale) for scale in state[prefix + 'trained_scales'].tolist())
        if trained != self.scales:
            raise InputError(
                f'The weights were trained with scales {trained}, but the model has {self.scales}. '
                f'Set model.backbone.scales="{list(trained)}".'
            )
        if prefix + 'scale_weights' in state and self.scale_weights is None:
            raise InputError(
                "The weights were trained with learned fusion, but the model has fusion='sum'. "
                'Set model.backbone.fusion=learned.'
            )

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        self.check_trained_settings(state, prefix)
        if prefix + 'weight' in state:
            if self.scale_weights is not None and prefix + 'scale_weights' not in state:
                # Start from exactly what the weights computed: a plain convolution, or a sum.
                start = torch.ones_like(self.scale_weights)
                if prefix + 'trained_scales' not in state and self.can_act_as_plain:
                    start[1:] = 0
                state[prefix + 'scale_weights'] = start
            if self.scales != (1,):
                state.setdefault(prefix + 'trained_scales', torch.tensor(self.scales))
        super()._load_from_state_dict(state, prefix, *args)

    def extra_repr(self) -> str:
        return f'{super().extra_repr()}, scales={self.scales}, fusion={self.fusion!r}'


# mmengine's initialisers recognise a layer by the names of its direct base classes.
class MultiScaleConv2d(MultiScaleConv, nn.Conv2d):
    pass


class MultiScaleConv3d(MultiScaleConv, nn.Conv3d):
    pass
