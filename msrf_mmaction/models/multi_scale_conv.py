"""MSRFNet's multi-scale layer: one kernel applied at several dilations, and summed."""

from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import InputError
from ..ops.cpu import convolution
from ..ops.definition import Geometry, convolve_per_scale
from ..ops.gpu import convolution as gpu_convolution

FUSIONS = ('learned', 'sum')


def is_plain(conv: Any) -> bool:
    """Whether `Geometry` fully describes this convolution: no bias, no groups, 'same' padding."""
    sides = zip(conv.kernel_size, conv.dilation, conv.padding, strict=False)
    return (
        conv.bias is None
        and conv.groups == 1
        and conv.padding_mode == 'zeros'
        and conv.dilation[1] == conv.dilation[2]
        and all(taps % 2 and padding == taps // 2 * dilation for taps, dilation, padding in sides)
    )


class MultiScaleConv3d(nn.Conv3d):
    """Replaces the convolution `plain`, and reuses its weight and settings.

    Its state dict adds `trained_scales`, unless the only scale is 1. Learned fusion of several
    scales also adds `scale_weights`, of shape (scales, input channels).
    """

    scale_weights: nn.Parameter | None

    def __init__(
        self,
        plain: Any,
        scales: tuple[int, ...],
        fusion: str,
        fast: bool = True,
        triton: bool = False,
    ) -> None:
        super().__init__(
            plain.in_channels,
            plain.out_channels,
            plain.kernel_size,
            plain.stride,
            plain.padding,
            plain.dilation,
            bias=False,
            device='meta',
        )
        self.weight = plain.weight
        self.scales, self.fusion, self.fast = scales, fusion, fast
        # With one scale the layer is an ordinary convolution, which is left to cuDNN.
        self.triton = triton and len(scales) > 1 and gpu_convolution.unavailable_reason() is None
        dilations = tuple(scale * plain.dilation[1] for scale in scales)
        self.geometry = Geometry(plain.kernel_size, plain.stride, dilations)
        is_weighted = fusion == 'learned' and len(scales) > 1
        ones = nn.Parameter(torch.ones(len(scales), self.in_channels))
        self.register_parameter('scale_weights', ones if is_weighted else None)
        self.register_buffer('trained_scales', None if scales == (1,) else torch.tensor(scales))

    @property
    def can_act_as_plain(self) -> bool:
        """Whether this layer can reproduce the output of single-scale weights."""
        return self.scales == (1,) or (1 in self.scales and self.scale_weights is not None)

    # mmcv's and mmengine's conv-BN shortcuts call this and bypass `forward`.
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.fast and convolution.accepts(input, weight):
            out = convolution.convolve(input, weight, self.scale_weights, self.geometry)
        elif self.fast and self.triton and gpu_convolution.accepts(input, weight, self.geometry):
            out = gpu_convolution.convolve(input, weight, self.scale_weights, self.geometry)
        else:
            out = convolve_per_scale(input, weight, self.scale_weights, self.geometry)
        return out if bias is None else out + bias.view(-1, 1, 1, 1).to(out.dtype)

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
