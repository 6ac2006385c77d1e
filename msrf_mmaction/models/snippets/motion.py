"""Describing each snippet's optical flow: where things move, how fast, and in which direction."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .optical_flow import camera_motion, optical_flow

_LUMA = (0.299, 0.587, 0.114)


class Motion(NamedTuple):
    maps: Tensor
    """(N, 4, h, w): the speed, the horizontal and vertical speed, and the downward velocity."""
    measures: Tensor
    """(N, measures), which stay the same if the video is mirrored or played backwards."""
    histogram: Tensor
    """(N, bins) of the flow, by its speed and by how steeply it rises or falls."""
    direction: Tensor
    """(N, measures) with a sign, such as rightward, approaching or clockwise."""


def moving_weights(speed: Tensor) -> Tensor:
    """Weights that favour what moves. Where nothing moves, they are all alike."""
    return (speed + 0.01) ** 2


def _length(vectors: Tensor) -> Tensor:
    """Of (N, 2, H, W) vectors. `norm` along this axis is much slower on a CPU."""
    return vectors.square().sum(1).sqrt()


def _log(values: Tensor) -> Tensor:
    return (values + 0.02).log()


def _soft_bins(values: Tensor, count: int) -> Tensor:
    """Share each of (N, H, W) values between the two nearest of the bins 0 to `count` - 1."""
    centres = torch.arange(count, device=values.device)[:, None]
    return (1 - (values.flatten(1)[:, None].clamp(0, count - 1) - centres).abs()).relu()


def _histogram(right: Tensor, down: Tensor, speed: Tensor) -> Tensor:
    slopes = _soft_bins((down / (right.abs() + 1e-6)).atan() * 4 / math.pi + 2, 5)
    speeds = _soft_bins((speed + 0.01).log() / math.log(2) + 2, 6)
    shares = speed.flatten(1) / (speed.flatten(1).sum(1, keepdim=True) + 1)
    return ((slopes * shares[:, None]) @ speeds.transpose(1, 2)).flatten(1).sqrt()


def describe_motion(snippets: Tensor, grid: tuple[int, int]) -> Motion:
    """Describe (N, 3 colours, 3 frames, H, W) pixels. `grid` is the size of the maps."""
    grey = sum(share * snippets[:, colour] for colour, share in enumerate(_LUMA))
    before, key, after = torch.as_tensor(grey).split(1, 1)
    flows = torch.stack([-optical_flow(key, before), optical_flow(key, after)])
    camera = camera_motion(flows)
    earlier, later = (flows - camera).unbind()
    velocity = (earlier + later) / 2
    right, down = velocity.unbind(1)
    speed = _length(velocity)
    weights = moving_weights(speed)
    weights = weights / weights.sum((1, 2), keepdim=True)

    def mean(values: Tensor) -> Tensor:
        """Average over what moves."""
        return (weights * values).sum((1, 2))

    height, width = map(int, speed.shape[1:])
    x = (torch.arange(width, device=speed.device) - (width - 1) / 2) * 2 / height
    y = (torch.arange(height, device=speed.device)[:, None] - (height - 1) / 2) * 2 / height
    dx, dy = x - mean(x)[:, None, None], y - mean(y)[:, None, None]
    extent_x, extent_y = mean(dx * dx).sqrt() + 0.02, mean(dy * dy).sqrt() + 0.02
    along_x = F.pad(velocity[..., 1:] - velocity[..., :-1], (0, 1))
    along_y = F.pad(velocity[:, :, 1:] - velocity[:, :, :-1], (0, 0, 0, 1))
    acceleration = mean(_length(later - earlier))
    change = F.avg_pool2d((key - before).abs() + (after - key).abs(), 2)[:, 0] / 2
    pace = mean(speed) + 0.02
    widening, heightening = mean(right * dx) / extent_x, mean(down * dy) / extent_y
    divergence, curl = along_x[:, 0] + along_y[:, 1], along_x[:, 1] - along_y[:, 0]

    sizes = [pace, speed.mean((1, 2)), acceleration, mean(change), extent_x, extent_y]
    sizes += [acceleration / pace, extent_x / extent_y, pace / (extent_x + extent_y)]
    sizes += [mean(_length(gradient)) / pace for gradient in (along_x, along_y)]
    shares = [mean(part.abs()) for part in (right, down, divergence, curl)]
    shares += [part.abs() for part in (mean(right), mean(down), widening, heightening)]
    measures = [*map(_log, sizes), *(share / pace for share in shares), mean(y)]
    turning = mean(down * dx - right * dy) / (extent_x + extent_y)
    signed = [part / pace for part in (mean(right), mean(down), widening, heightening, turning)]
    signed += [mean(x), *camera.mean(0).flatten(1).tanh().unbind(1)]

    maps = torch.stack([speed, right.abs(), down.abs(), down], 1)
    maps = F.avg_pool2d(maps, (height // grid[0], width // grid[1]))[..., : grid[0], : grid[1]]
    histogram = _histogram(right, down, speed)
    return Motion(maps, torch.stack(measures, 1), histogram, torch.stack(signed, 1))
