"""COCO-17 poses in the other layouts, by each joint's place in its layout's published order."""

import numpy as np

_NECK, _PELVIS, _SPINE = (5, 6), (11, 12), (5, 6, 11, 12)
_OPENPOSE_TOP = [0, _NECK, 6, 8, 10, 5, 7, 9]
_FEET = [15, 16] * 3
# A tuple is the mean of those joints. Hands and feet lie at the wrists and ankles.
FROM_COCO = {
    'coco': [*range(17)],
    'h36m': [_PELVIS, 12, 14, 16, 11, 13, 15, _SPINE, _NECK, 0, (1, 2), 5, 7, 9, 6, 8, 10],
    'halpe26': [*range(17), (1, 2), _NECK, _PELVIS, *_FEET],
    'openpose': [*_OPENPOSE_TOP, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3],
    'openpose25': [*_OPENPOSE_TOP, _PELVIS, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3, *sorted(_FEET)],
    'mediapipe': [
        0,
        1,
        1,
        1,
        2,
        2,
        2,
        3,
        4,
        0,
        0,
        5,
        6,
        7,
        8,
        *[9, 10] * 4,
        11,
        12,
        13,
        14,
        *_FEET,
    ],
    'nturgb+d': [
        *(_PELVIS, _SPINE, (0, 5, 6), 0, 5, 7, 9, 9, 6, 8, 10, 10),
        *(11, 13, 15, 15, 12, 14, 16, 16, _NECK, 9, 9, 10, 10),
    ],
}


def in_layout(layout, keypoints):
    joints = [keypoints[..., np.ravel(parts), :].mean(axis=-2) for parts in FROM_COCO[layout]]
    return np.stack(joints, axis=-2)
