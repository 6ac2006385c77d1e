"""Stick figures doing simple actions, with their true COCO-17 skeletons."""

from typing import NamedTuple

import cv2
import numpy as np

from ...skeleton.layouts import COCO, COCO_BODY

WIDTH, HEIGHT, FRAMES, FPS = 96, 72, 24, 12
# In the first two pairs, one action is the other backwards: no single frame tells them apart.
ACTIONS = ('raise_arms', 'lower_arms', 'crouch', 'stand_up', 'kick')

_SUBPIXEL_BITS = 4


class Scene(NamedTuple):
    frames: np.ndarray  # (T, H, W, 3), RGB
    keypoints: np.ndarray  # (T, 17, 2), in pixels
    cuts: list[int]  # the frames at which a new shot starts


class Recording(NamedTuple):
    scene: Scene
    events: list[tuple[str, float, float]]  # an action, and its start and end in seconds


def _pose(arms: float, knees: float, kick: float) -> np.ndarray:
    """Return the joints of a figure of height 1, facing us, y up. Angle 0 is a hanging limb."""

    def limb(length: float, angle: float, side: int) -> np.ndarray:
        return length * np.array([side * np.sin(angle), -np.cos(angle)])

    joints = np.zeros((COCO.joints, 2))
    hip_height = 0.24 * (np.cos(knees) + np.cos(0.5 * knees))
    joints[0] = 0, hip_height + 0.43
    for offset, side in enumerate((1, -1)):  # the figure's left is on our right
        lift = kick if side == 1 else 0
        joints[1 + offset] = joints[0] + (side * 0.025, 0.02)
        joints[3 + offset] = joints[0] + (side * 0.06, 0.01)
        joints[5 + offset] = side * 0.09, hip_height + 0.31
        joints[7 + offset] = joints[5 + offset] + limb(0.17, arms, side)
        joints[9 + offset] = joints[7 + offset] + limb(0.17, arms + 0.15, side)
        joints[11 + offset] = side * 0.06, hip_height
        joints[13 + offset] = joints[11 + offset] + limb(0.24, knees + lift, side)
        joints[15 + offset] = joints[13 + offset] + limb(0.24, lift - 0.5 * knees, side)
    return joints


def _motion(action: str, rng: np.random.Generator) -> np.ndarray:
    progress = np.linspace(0, 1, FRAMES) ** rng.uniform(0.75, 1.3)
    if action in ('lower_arms', 'stand_up'):
        progress = progress[::-1]
    swing = progress * rng.uniform(0.85, 1)
    arms, knees, kick = np.outer(rng.uniform((0.2, 0, 0), (0.9, 0.25, 0.1)), np.ones(FRAMES))
    if action in ('raise_arms', 'lower_arms'):
        arms = 0.2 + 2.6 * swing
    elif action in ('crouch', 'stand_up'):
        knees = 1.7 * swing
    else:
        kick = 1.6 * np.sin(np.pi * swing)
    poses = np.stack([_pose(*angles) for angles in zip(arms, knees, kick, strict=True)])
    if rng.random() < 0.5:  # mirror it, which swaps left and right
        poses = poses[:, COCO.mirrored()] * (-1, 1)
    return poses


def _film_shot(
    poses: np.ndarray, rng: np.random.Generator, size: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Film the poses from one camera, with its own distance, background and colours."""
    size = size or HEIGHT * np.exp(rng.uniform(np.log(0.28), np.log(0.84)))
    feet = rng.uniform((0.6 * size, 1.15 * size), (WIDTH - 0.6 * size, HEIGHT - 1))
    keypoints = feet + poses * (size, -size)
    patches = rng.uniform(20, 90, 3) + rng.uniform(-20, 20, (4, 5, 3))
    background = cv2.resize(np.uint8(patches), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    colour = rng.uniform(160, 255, 3).tolist()
    frames = np.repeat(background[None], len(poses), axis=0)
    fixed_point = np.round(keypoints * 2**_SUBPIXEL_BITS).astype(np.int32)
    thickness, head_radius = 1 + int(size > 45), round(0.08 * size * 2**_SUBPIXEL_BITS)
    for frame, joints in zip(frames, fixed_point, strict=True):
        limbs, head = list(joints[np.array(COCO_BODY)]), joints[0].tolist()
        cv2.polylines(frame, limbs, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.circle(frame, head, head_radius, colour, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
    return frames, keypoints


def film(action: str, rng: np.random.Generator, *, size: float | None = None) -> Scene:
    """Render one action. A quarter of the scenes cut to another camera partway through.

    Args:
        size: The figure's height in pixels, at most 61. By default it is random for each shot.
    """
    cuts = [int(rng.integers(FRAMES // 4, 3 * FRAMES // 4))] if rng.random() < 0.25 else []
    shots = [_film_shot(poses, rng, size) for poses in np.split(_motion(action, rng), cuts)]
    frames, keypoints = map(np.concatenate, zip(*shots, strict=True))
    return Scene(frames, keypoints, cuts)


def film_recording(rng: np.random.Generator, *, rounds: int, sways: bool) -> Recording:
    """Render one take in which a figure does every action `rounds` times, with pauses between.

    Args:
        sways: Whether the figure moves from side to side in the pauses, or keeps still.
    """
    rise = np.linspace(0, 1, FRAMES)[:, None]
    arms, knees, kick = np.diag((2.4, 1.6, 1.6))
    # Each routine ends in the pose in which it began, so they can come in any order.
    routines = [
        {'raise_arms': arms * rise, 'lower_arms': arms * rise[::-1]},
        {'crouch': knees * rise, 'stand_up': knees * rise[::-1]},
        {'kick': kick * np.sin(np.pi * rise)},
    ] * rounds
    poses, events = [_pose(0.3, 0, 0)], []

    def pause() -> None:
        phases = np.linspace(0, 2 * np.pi, rng.integers(2 * FPS, 4 * FPS))
        poses.extend([poses[-1] + (0.12 * sways * np.sin(phase), 0) for phase in phases])

    pause()
    for number in rng.permutation(len(routines)):
        for action, angles in routines[number].items():
            events.append((action, len(poses) / FPS, (len(poses) + FRAMES) / FPS))
            poses.extend(_pose(*row) for row in np.add(angles, (0.3, 0, 0)))
            pause()
    frames, keypoints = _film_shot(np.stack(poses), rng, rng.uniform(46, 58))
    return Recording(Scene(frames, keypoints, []), events)
