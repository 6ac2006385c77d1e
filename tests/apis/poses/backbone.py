"""A few convolutions, registered with mmpose for the tiny models' configs to import."""

from torch import nn

from msrf_mmaction.upstream import mmpose_import

mmpose_import.repair()

from mmpose.registry import MODELS  # noqa: E402


@MODELS.register_module()
class FewConvolutions(nn.Sequential):
    def __init__(self, widths, strides):
        layers = []
        for before, width, stride in zip((3, *widths), widths, strides, strict=False):
            convolution = nn.Conv2d(before, width, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU()]
        super().__init__(*layers)

    def forward(self, pictures):
        return (super().forward(pictures),)
