"""Telling what the numbers in a `keypoint` array mean, which skeleton files do not record."""

import numpy as np

_SAMPLED_POSES = 16
_MAX_FRACTION = 10  # MediaPipe places the legs that it cannot see several frame heights away
_NEGATIVE_DEPTHS = 0.02  # depths are measured from the hips, so at least one hip's is negative
_NEGATIVE_POSITIONS = 0.2


def is_located(keypoints: np.ndarray) -> np.ndarray:
    """Estimators put a joint that they did not find at (0, 0), at (-1, -1) or at NaN."""
    x, y = keypoints[..., 0], keypoints[..., 1]
    return np.isfinite(x) & np.isfinite(y) & ((x != y) | ((x != 0) & (x != -1)))


def sample_joints(keypoints: np.ndarray) -> np.ndarray:
    """Return (joints, channels) from a few poses, or from all poses if those few show nobody."""
    poses = keypoints.reshape(-1, *keypoints.shape[-2:])
    for step in (max(len(poses) // _SAMPLED_POSES, 1), 1):
        some = poses[::step].astype(np.float32)
        joints = some[is_located(some)]
        if (joints[:, :2] != joints[:1, :2]).any():
            break
    return joints


def score_channel(joints: np.ndarray) -> int | None:
    """After x and y may come a score, a depth, or as in MediaPipe a depth and then a score."""
    if joints.shape[1] == 3:
        is_negative = (joints[:, 2] < 0) & (joints[:, 2] != -1)  # -1 is a score for "not found"
        return None if is_negative.sum() > _NEGATIVE_DEPTHS * len(joints) else 2
    return 3 if joints.shape[1] > 3 else None


def are_pixels(joints: np.ndarray) -> bool:
    """Otherwise they are so small that they must be fractions of the frame, or metres."""
    places = joints[:, :2]
    return bool(len(places) and (places.min() >= 1 or np.abs(places).max() > _MAX_FRACTION))


def surround_origin(joints: np.ndarray) -> bool:
    """Whether (0, 0) lies within the body, as for 3D poses, and not at the frame's corner."""
    return bool(((joints[:, :2] < 0).sum(axis=0) > _NEGATIVE_POSITIONS * len(joints)).all())
