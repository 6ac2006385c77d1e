"""Pooling a clip's snippets, and its poses, into named vectors of fixed sizes.

A network that is trained on a few hundred clips learns their backgrounds. So most of these
statistics describe only the parts of the picture that move or change.
"""

import torch
from torch import Tensor

from .backbone import SnippetFeatures
from .motion import moving_weights

Statistics = dict[str, Tensor]
"""(clips, size) vectors. A name starts with its family, as in `motion.histogram`."""

_MAX_JOINT_PAIRS = 136  # all the pairs of COCO's 17 joints


def _normalised(weights: Tensor, dims: int | tuple[int, ...]) -> Tensor:
    return weights / (weights.sum(dims, keepdim=True) + 1e-12)


def _spread(series: Tensor) -> Tensor:
    """The standard deviation of (clips, time, size) over time."""
    return ((series - series.mean(1, keepdim=True)).square().mean(1) + 1e-8).sqrt()


def _jitter(series: Tensor) -> Tensor:
    """The mean size of the change from one snippet to the next."""
    return (series[:, 1:] - series[:, :-1]).abs().sum(1) / series.shape[1]


def _trend(series: Tensor) -> Tensor:
    """Changes its sign if the clip is played backwards."""
    count = series.shape[1]
    time = (torch.arange(count, device=series.device) - (count - 1) / 2) / count
    return (series * time[:, None]).mean(1)


def video_statistics(features: SnippetFeatures) -> Statistics:
    patches = features.feature_maps.flatten(3).transpose(2, 3)  # (clips, snippets, places, C)
    speed, horizontal, vertical, down = features.motion_maps.flatten(3).unbind(2)

    def weighted(weights: Tensor, values: Tensor) -> Tensor:
        """Sum over the places, leaving (clips, snippets, C)."""
        return (weights[:, :, None] @ values)[:, :, 0]

    change = patches - patches.mean(1, keepdim=True)
    changing = weighted(_normalised(change.square().mean(3).square() + 1e-12, 2), patches)
    moving = weighted(_normalised(moving_weights(speed), 2), patches)
    in_clip = _normalised(moving_weights(speed), (1, 2))
    centred = patches - weighted(in_clip, patches).sum(1)[:, None, None]
    steepness = (vertical - horizontal) / ((vertical + horizontal).sum((1, 2), keepdim=True) + 0.1)
    falling = weighted(down / (speed.sum(2, keepdim=True) + 0.1), centred)
    measures, histogram, direction = features[1:4]
    return {
        'appearance.scene': features.summary.mean(1),
        'appearance.changing': changing.mean(1),
        'appearance.changing_spread': _spread(changing),
        'appearance.moving': moving.mean(1),
        'appearance.moving_contrast': moving.mean(1) - patches.mean((1, 2)),
        'appearance.moving_variety': (weighted(in_clip, centred.square()).sum(1) + 1e-8) ** 0.25,
        'appearance.vertical': weighted(steepness, centred).sum(1),
        'appearance.rise_and_fall': _spread(falling),
        'motion.measures': torch.cat([measures.mean(1), _spread(measures)], 1),
        'motion.histogram': torch.cat([histogram.mean(1), _spread(histogram)], 1),
        'motion.rhythm': torch.cat([_spread(direction), _jitter(direction), _jitter(measures)], 1),
        'direction.appearance': _trend(moving) + _trend(features.summary),
        'direction.motion': torch.cat([direction.mean(1), _trend(direction), _trend(measures)], 1),
    }


def pose_statistics(poses: Tensor) -> Statistics:
    """Pool (clips, people, 3 * snippets, joints, 3) poses, as x, y and score, of any layout.

    The result does not depend on where a person stands, or on their size in the picture.
    """
    # `frames` is not made an int, so that an export takes any number of them.
    clips, people, frames, joints = -1, int(poses.shape[1]), poses.shape[2], int(poses.shape[3])
    points, is_seen = poses[..., :2], (poses[..., 2:] > 0).float()
    in_pose = _normalised(is_seen, 3)
    centre = (in_pose * points).sum(3, keepdim=True)
    size = (in_pose * (points - centre).square()).sum((3, 4), keepdim=True).sqrt() + 1e-3
    shape = (points - centre) / size
    is_present = is_seen.amax(3, keepdim=True)
    # Scaled by the person's average size, these keep the movement of the whole body.
    placed = points / ((_normalised(is_present, 2) * size).sum(2, keepdim=True) + 1e-3)

    def mean(values: Tensor, seen: Tensor) -> Tensor:
        """Average (clips, people, frames, ...) over the people and frames in which it is seen."""
        return (_normalised(seen, (1, 2)) * values).sum((1, 2)).flatten(1)

    def deviation(values: Tensor, seen: Tensor) -> Tensor:
        return values - (_normalised(seen, 2) * values).sum(2, keepdim=True)

    def spread(values: Tensor, seen: Tensor) -> Tensor:
        return (mean(deviation(values, seen).square(), seen) + 1e-4) ** 0.25

    pairs = [(first, second) for second in range(joints) for first in range(second)]
    first, second = map(list, zip(*pairs[:: -(-len(pairs) // _MAX_JOINT_PAIRS)], strict=True))
    both_seen = is_seen[:, :, :, first] * is_seen[:, :, :, second]
    offsets = shape[:, :, :, first] - shape[:, :, :, second]
    distance = offsets.norm(dim=4, keepdim=True)
    relations = torch.cat([offsets[..., :1].abs(), offsets[..., 1:]], 4) / (distance + 0.1)
    relations = torch.cat([relations, distance], 4)
    posture = torch.cat([shape[..., :1].abs(), shape[..., 1:]], 4)
    height = deviation(placed[..., 1:], is_seen)
    swing = mean(height.square(), is_seen).sqrt() + 0.05
    together = mean(height[:, :, :, first] * height[:, :, :, second], both_seen)
    by_snippet = (clips, people, frames // 3, 3, joints)
    before, _, after = placed.reshape(*by_snippet, 2).unbind(3)
    is_tracked = is_seen.reshape(*by_snippet, 1).amin(3)
    time = (torch.arange(frames, device=poses.device) / frames - 0.5)[:, None, None]
    return {
        'pose.relations': mean(relations, both_seen),
        'pose.relations_spread': spread(relations, both_seen),
        'pose.posture': torch.cat([mean(posture, is_seen), spread(posture, is_seen)], 1),
        'pose.travel': spread(placed, is_seen),
        'pose.speed': (mean((after - before).abs(), is_tracked) + 1e-4).sqrt(),
        'pose.coordination': together / (swing[:, first] * swing[:, second]),
        'direction.pose': torch.cat(
            [mean(after - before, is_tracked), mean(deviation(shape, is_seen) * time, is_seen)], 1
        ),
    }
