"""Figures that only their colours explain.

A figure is an orange body with a red, a green and a blue joint somewhere around it. A decoy is the
same with an azure body. Exchanging red and blue turns each into the other and swaps two joints.
"""

import av
import cv2
import numpy as np

from msrf_mmaction.video.writer import encode_video

JOINT_COLOURS = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
BODY = (255, 150, 0)
REACH = 10  # from the centre to the sides of a figure's box, at scale 1
WIDTH, HEIGHT, SCALE = 160, 96, 160 / 64  # the videos; letterboxed to 64 pixels, the scale is 1


def joints_around(centre, turn, scale=1.0):
    angles = turn + np.arange(3) * 2 * np.pi / 3
    return centre + 7 * scale * np.stack([np.cos(angles), np.sin(angles)], axis=1)


DECOY = joints_around(np.array([81.0, 48.0]), 0.4, SCALE)


def box_around(joints, scale=1.0):
    centre = joints.mean(axis=0)
    return np.concatenate([centre - REACH * scale, centre + REACH * scale])


def draw(size, figures, decoys=(), scale=1.0):
    picture = np.full((size[1], size[0], 3), 114, np.uint8)

    def disc(centre, radius, colour):
        point = np.round(centre * 16).astype(int).tolist()
        cv2.circle(picture, point, round(radius * scale * 16), colour, -1, cv2.LINE_AA, 4)

    for group, body in ((figures, BODY), (decoys, BODY[::-1])):
        for joints in group:
            disc(joints.mean(axis=0), 3, body)
            for joint, colour in zip(joints, JOINT_COLOURS, strict=True):
                disc(joint, 2.2, colour)
    return picture


def walk(frames=12):
    """Return pictures and (2, frames, 3, 2) joints, which are NaN where the figure is absent.

    One figure walks down the left. Another is on the right for a while. The last frame has only
    the decoy, which stands there throughout.
    """
    truth = np.full((2, frames, 3, 2), np.nan)
    for frame, part in enumerate(np.linspace(0, 1, frames)[:-1]):
        truth[0, frame] = joints_around(np.array([27 + 3 * part, 28 + 40 * part]), 5 * part, SCALE)
        if 0.15 < part < 0.75:
            truth[1, frame] = joints_around(np.array([133, 68 - 40 * part]), 1 - 4 * part, SCALE)
    pictures = [
        draw((WIDTH, HEIGHT), figures[~np.isnan(figures[:, 0, 0])], [DECOY], SCALE)
        for figures in truth.swapaxes(0, 1)
    ]
    return pictures, truth


def save(path, pictures):
    """Without loss, so that an error is the estimator's."""
    frames = (av.VideoFrame.from_ndarray(np.ascontiguousarray(p), 'rgb24') for p in pictures)
    encode_video(path, frames, 10, codec='ffv1', pixel_format='bgr0')
    return path


def errors(annotation, truth):
    """Check who is present in which slot, and return the signed errors of their joints."""
    present = ~np.isnan(truth[..., 0])
    np.testing.assert_array_equal(annotation['keypoint_score'] > 0, present)
    assert not annotation['keypoint'][~present].any()
    return (annotation['keypoint'] - truth)[present]
