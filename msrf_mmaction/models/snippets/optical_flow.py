"""Pyramidal Lucas-Kanade optical flow, in operators that ONNX has."""

import torch
import torch.nn.functional as F
from torch import Tensor

_SHRINK_FACTORS = (8, 4, 2)
_WINDOW = 5
_DAMPING = 10  # in squared grey levels: keeps the flow of flat areas near zero


def _flow_step(first: Tensor, second: Tensor) -> Tensor:
    """Solve each window's least-squares problem. It holds for shifts of about a pixel."""
    mean = F.pad((first + second) / 2, (1, 1, 1, 1), mode='replicate')
    dx = (mean[..., 1:-1, 2:] - mean[..., 1:-1, :-2]) / 2
    dy = (mean[..., 2:, 1:-1] - mean[..., :-2, 1:-1]) / 2
    dt = second - first
    products = torch.cat([dx * dx, dy * dy, dx * dy, dx * dt, dy * dt], 1)
    box = products.new_full((5, 1, _WINDOW, _WINDOW), _WINDOW**-2)
    xx, yy, xy, xt, yt = F.conv2d(products, box, padding=_WINDOW // 2, groups=5).unbind(1)
    xx, yy = xx + _DAMPING, yy + _DAMPING
    return torch.stack([xy * yt - yy * xt, xy * xt - xx * yt], 1) / (xx * yy - xy * xy)[:, None]


def _warp(image: Tensor, flow: Tensor) -> Tensor:
    height, width = map(int, image.shape[-2:])
    x = (torch.arange(width, device=flow.device) + 0.5 + flow[:, 0]) / width
    y = (torch.arange(height, device=flow.device)[:, None] + 0.5 + flow[:, 1]) / height
    grid = torch.stack([x, y], -1) * 2 - 1
    return F.grid_sample(image, grid, padding_mode='border', align_corners=False)


def optical_flow(first: Tensor, second: Tensor) -> Tensor:
    """Map two batches of (N, 1, H, W) grey pictures, from 0 to 255, to (N, 2, H / 2, W / 2).

    The result is how far each place of `first` moves to the right and down, in the input's pixels.
    """
    coarsest, *finer = ((F.avg_pool2d(first, n), F.avg_pool2d(second, n)) for n in _SHRINK_FACTORS)
    flow = _flow_step(*coarsest)
    for before, after in finer:
        flow = 2 * F.interpolate(flow, tuple(map(int, before.shape[-2:])), mode='bilinear')
        flow = flow + _flow_step(before, _warp(after, flow))
    return flow * _SHRINK_FACTORS[-1]


def camera_motion(flow: Tensor) -> Tensor:
    """Return the median of (..., H, W) flow as (..., 1, 1), taking most of it for background."""
    values = flow[..., 1::4, 1::4].flatten(-2)
    half = int(values.shape[-1]) // 2
    return values.topk(half + 1).values[..., -1, None, None]
