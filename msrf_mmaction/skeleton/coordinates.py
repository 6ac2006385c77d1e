"""Inferring the units and channels of a `keypoint` array, which skeleton files do not record."""

import numpy as np

_SAMPLED_POSES = 16
_MAX_FRACTION = 10  # MediaPipe places the legs that it cannot see several frame heights away
_NEGATIVE_DEPTHS = 0.02  # depths are measured from the hips, so at least one hip's is negative
_NEGATIVE_POSITIONS = 0.2


def is_located(keypoints: np.ndarray) -> np.ndarray:
    """Mask the joints that were found. Estimators put the others at (0, 0), (-1, -1) or NaN."""
    x, y = keypoints[..., 0], keypoints[..., 1]
    return np.isfinite(x) & np.isfinite(y) & ((x != y) | ((x != 0) & (x != -1)))


def sample_joints(keypoints: np.ndarray) -> np.ndarray:
    """Return (joints, channels) from a few poses, or from all poses if those few show nobody."""
    poses = keypoints.reshape(-1, *keypoints.shape[-2:])
    for step in (max(len(poses) // _SAMPLED_POSES, 1), 1):
        sample = poses[::step].astype(np.float32)
        joints = sample[is_located(sample)]
        if (joints[:, :2] != joints[:1, :2]).any():
            break
    return joints


def score_channel(joints: np.ndarray) -> int | None:
    """Return the channel of the score, if any. After x and y come a score, a depth, or both."""
    if joints.shape[1] == 3:
        is_negative = (joints[:, 2] < 0) & (joints[:, 2] != -1)  # -1 is a score for "not found"
        return None if is_negative.sum() > _NEGATIVE_DEPTHS * len(joints) else 2
    return 3 if joints.shape[1] > 3 else None


def are_pixels(joints: np.ndarray) -> bool:
    """Whether coordinates are pixels. Very small ones are fractions of the frame, or metres."""
    xy = joints[:, :2]
    return bool(len(xy) and (xy.min() >= 1 or np.abs(xy).max() > _MAX_FRACTION))


def lie_beyond(joints: np.ndarray, height: float, width: float) -> bool:
    """Whether every joint is right of or below the frame. Equal joints are only placeholders."""
    xy = joints[:, :2]
    return bool((xy != xy[:1]).any() and (xy > (width, height)).any(axis=1).all())


def surround_origin(joints: np.ndarray) -> bool:
    """Whether (0, 0) lies within the body, as for 3D poses, and not at the frame's corner."""
    return bool(((joints[:, :2] < 0).sum(axis=0) > _NEGATIVE_POSITIONS * len(joints)).all())
