"""Annotations whose joints tell which frame and person they belong to."""

import numpy as np


def dense(name='a', total=40, *, people=1, mark=1, **changes):
    """x is the frame plus one, and y is `mark` plus the person."""
    keypoint = np.zeros((people, total, 17, 2), np.float16)
    keypoint[..., 0] = np.arange(total)[:, None] + 1
    keypoint[..., 1] = np.arange(people)[:, None, None] + mark
    scores = np.full(keypoint.shape[:-1], 0.5, np.float16)
    return {
        'frame_dir': name,
        'total_frames': total,
        'img_shape': (72, 96),
        'keypoint': keypoint,
        'keypoint_score': scores,
        **changes,
    }


def compressed(frames, name='a', total=40, *, first=1):
    """One detection for each of `frames`. x is the frame plus one, and y is the row plus one."""
    keypoint = np.full((len(frames), 17, 3), 0.5, np.float32)
    keypoint[..., 0] = np.reshape(frames, (-1, 1)) + 1
    keypoint[..., 1] = np.arange(len(frames))[:, None] + 1
    return {
        'frame_dir': name,
        'total_frames': total,
        'img_shape': (72, 96),
        'keypoint': keypoint,
        'frame_inds': np.array(frames, np.int16) + first,
    }
