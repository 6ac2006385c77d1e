"""Real clips joined at known frames, and treated in the ways that mislead cut detectors."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from msrf_mmaction.video import VideoReader

SIZE = 320, 240
# Model-labelled, from contact sheets of the largest changes. These clips are not used for joins.
OWN_CUTS = {
    'v_TrampolineJumping_g05_c01': [147],
    'v_TrampolineJumping_g06_c03': [48],
    '(HQ)_Rock_Climbing_-_Free_Solo_Speed_Climb_-_Dan_Osman_climb_f_cm_np1_le_med_2': [3],
}


class Edit(NamedTuple):
    frames: list[np.ndarray]
    transitions: list[range]
    """For each cut, the frames that count as a correct detection."""


Pieces = list[list[np.ndarray]]
Random = np.random.Generator


def joined(pieces: Pieces, rng: Random) -> Edit:
    starts = np.cumsum([len(piece) for piece in pieces])[:-1].tolist()
    return Edit([frame for piece in pieces for frame in piece], [range(t, t + 1) for t in starts])


def short(pieces: Pieces, rng: Random) -> Edit:
    return joined([piece[: rng.integers(5, 10)] for piece in pieces], rng)


def dim(pieces: Pieces, rng: Random) -> Edit:
    gain = rng.uniform(0.1, 0.25)
    return joined([[cv2.convertScaleAbs(f, alpha=gain) for f in piece] for piece in pieces], rng)


def letterboxed(pieces: Pieces, rng: Random) -> Edit:
    y, x = int(rng.integers(30, 60)), int(rng.choice([0, 50]))
    inner = SIZE[0] - 2 * x, SIZE[1] - 2 * y
    return joined(
        [[np.pad(cv2.resize(f, inner), ((y, y), (x, x), (0, 0))) for f in p] for p in pieces], rng
    )


def repeated(pieces: Pieces, rng: Random) -> Edit:
    hold = int(rng.integers(2, 7))
    return joined([[p[t - t % hold] for t in range(len(p))] for p in pieces], rng)


def _interrupted(pieces: Pieces, rng: Random, change: Callable[[np.ndarray], np.ndarray]) -> Edit:
    for piece in pieces:
        start = int(rng.integers(6, len(piece) - 9))
        for t in range(start, start + int(rng.integers(1, 4))):
            piece[t] = change(piece[t])
    return joined(pieces, rng)


def flashes(pieces: Pieces, rng: Random) -> Edit:
    return _interrupted(
        pieces, rng, lambda f: cv2.convertScaleAbs(f, None, rng.uniform(1, 3), rng.uniform(40, 160))
    )


def black_frames(pieces: Pieces, rng: Random) -> Edit:
    return _interrupted(pieces, rng, np.zeros_like)


def fast_pans(pieces: Pieces, rng: Random) -> Edit:
    """Swing a window of half the picture to and fro, by up to a quarter of its width a frame."""

    def pan(piece: list[np.ndarray]) -> Iterator[np.ndarray]:
        speed, phase = rng.uniform(0.2, 0.5), rng.uniform(0, 7)
        for t, frame in enumerate(piece):
            x = round(80 + 80 * np.sin(phase + speed * t))
            yield cv2.resize(frame[60:180, x : x + 160], SIZE)

    return joined([list(pan(piece)) for piece in pieces], rng)


def dissolves(pieces: Pieces, rng: Random, through_black: bool = False) -> Edit:
    frames, transitions = list(pieces[0]), []
    for piece in pieces[1:]:
        length = int(rng.integers(4, len(piece) // 3 + 1))
        start = len(frames) - length
        for t in range(length):
            share = (t + 1) / (length + 1)
            old, new = (
                np.clip((1 - 2 * share, 2 * share - 1), 0, 1)
                if through_black
                else (1 - share, share)
            )
            frames[start + t] = cv2.addWeighted(frames[start + t], old, piece[t], new, 0)
        frames += piece[length:]
        transitions.append(range(start, start + length + 1))
    return Edit(frames, transitions)


def fades(pieces: Pieces, rng: Random) -> Edit:
    return dissolves(pieces, rng, through_black=True)


HARD = {
    'across classes': joined,
    'within a class': joined,
    'shots of 5 to 9 frames': short,
    'dim': dim,
    'letterboxed': letterboxed,
    'repeated frames': repeated,
    'flashes': flashes,
    'black frames': black_frames,
    'fast pans': fast_pans,
}
GRADUAL = {'dissolves': dissolves, 'fades': fades}


def edits(kind: str, clips: list[Path], count: int, seed: int) -> Iterator[Edit]:
    """Yield videos of five shots. All but the first kind join clips of one class."""
    treatments = HARD | GRADUAL
    rng = np.random.default_rng([seed, list(treatments).index(kind)])
    clips = [clip for clip in clips if clip.stem not in OWN_CUTS]
    classes = sorted({clip.parent for clip in clips})
    for number in range(count):
        one_class = [clip for clip in clips if clip.parent == classes[number % len(classes)]]
        pool = clips if kind == 'across classes' else one_class
        pieces = []
        for choice in rng.choice(len(pool), 5, replace=False):
            video = VideoReader(pool[choice])
            length = min(len(video), int(rng.integers(20, 45) * (1 + (kind in GRADUAL))))
            start = rng.integers(len(video) - length + 1)
            pieces.append([cv2.resize(f, SIZE) for f in video.read(start + np.arange(length))])
        yield treatments[kind](pieces, rng)
