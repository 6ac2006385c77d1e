"""The peer: stock SlowOnly whose middle convolution is one conv3d call per scale."""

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
    network = ResNet3dSlowOnly(**options)
    for stage in network.res_layers:
        for block in getattr(network, stage):
            block.conv2.conv = LiteralConv3d(block.conv2.conv, scales)
    return network
