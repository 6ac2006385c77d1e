"""The baselines: our networks as one would write them with stock layers."""

from typing import Any

import torch.nn.functional as F
from mmaction.models import ResNet3dSlowOnly
from torch import Tensor, nn


class LiteralConv3d(nn.Module):
    def __init__(self, plain: nn.Conv3d, scales: tuple[int, ...]) -> None:
        super().__init__()
        self.weight, self.stride, self.scales = plain.weight, plain.stride, scales
        self.time_padding, self.dilation = plain.padding[0], plain.dilation[1]

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (
            F.conv3d(x, self.weight, None, self.stride, (self.time_padding, d, d), (1, d, d))
            for d in (scale * self.dilation for scale in self.scales)
        )
        return sum(others, start=first)


def literal_network(scales: tuple[int, ...] = (1, 2, 3), **options: object) -> nn.Module:
    """Stock SlowOnly whose middle convolution is one conv3d call per scale."""
    network = ResNet3dSlowOnly(**options)
    for stage in network.res_layers:
        for block in getattr(network, stage):
            block.conv2.conv = LiteralConv3d(block.conv2.conv, scales)
    return network


class PlainTwoStream(nn.Module):
    def __init__(
        self,
        widths: tuple[int, ...] = (64, 128, 256, 512, 512, 512, 512),
        dilations: tuple[Any, ...] = (2, 2, 2, 2, 2, (1, 2, 2), (1, 2, 2)),
    ) -> None:
        super().__init__()
        self.rgb, self.skeleton = (self._stream(widths, dilations) for _ in range(2))

    @staticmethod
    def _stream(widths: tuple[int, ...], dilations: tuple[Any, ...]) -> nn.Module:
        pools = [(1, 2, 2), (1, 2, 2), 2, None, 2, None, 2]
        layers: list[nn.Module] = []
        for channels, width, d, pool in zip((3, *widths), widths, dilations, pools, strict=False):
            conv = nn.Conv3d(channels, width, 3, padding=d, dilation=d, bias=False)
            layers += [conv, nn.BatchNorm3d(width), nn.ReLU(inplace=True)]
            layers += [nn.MaxPool3d(pool, ceil_mode=True)] if pool else []
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.rgb(x[:, :3]), self.skeleton(x[:, 3:])
