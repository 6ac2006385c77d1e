"""Validating one video's skeletons, and reading poses for given frames.

A dense entry has a pose for every person in every frame. A compressed entry, as in Kinetics, lists
only the detected poses, with the frame of each in `frame_inds`.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import InputError
from .coordinates import (
    are_pixels,
    is_located,
    lie_beyond,
    sample_joints,
    score_channel,
    surround_origin,
)
from .geometry import resized, usable
from .versions import has_content_of

MAX_PEOPLE = 1000  # in one frame
SPARE_FRAMES = 5  # decoders and frame extractors disagree by a few frames at a video's end
KINETICS_FPS = 30
KINETICS_SPARE = 0.15  # share of a clip: downloads of Kinetics are cut at different times

_FIELDS = ('keypoint', 'keypoint_score', 'frame_inds', 'total_frames', 'img_shape')
_SOURCE_FIELDS = ('source', 'source_version')  # written by `msrf poses`
_MIN_FRAMES_FOR_STEP = 5
_MAX_STEP = 8
_AXES_ADVICE = 'The axes of keypoint must be in the order (people, frames, joints, 2).'

Fields = dict[str, np.ndarray]


def fields_of(annotation: Any, origin: str) -> Fields:
    """Return the fields of an annotation that are needed to place its joints, as arrays."""
    if not isinstance(annotation, Mapping):
        raise InputError(f'{origin} holds a {type(annotation).__name__}, not one annotation.')
    known = {'img_shape': annotation.get('original_shape'), **annotation}
    fields = {}
    for key in _FIELDS:
        if known.get(key) is not None:
            try:
                fields[key] = np.asarray(known[key])
            except ValueError as error:
                raise InputError(f'{origin}: the rows of {key} differ in length.') from error
            if fields[key].dtype.kind not in 'biuf':
                raise InputError(f'{origin}: {key} must be numbers.')
    if all(isinstance(known.get(key), str) for key in _SOURCE_FIELDS):
        fields |= {key: np.asarray(known[key]) for key in _SOURCE_FIELDS}
    return fields


def lengths_agree(count: float, other: int) -> bool:
    return abs(count - other) <= min(SPARE_FRAMES, max(other // 4, 1))


def _same_proportions(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether two sizes have the same aspect ratio, allowing a pixel of rounding in each."""
    return abs(one[0] * other[1] - one[1] * other[0]) <= min(one) + min(other)


def _regular_step(frames: np.ndarray) -> int:
    """Return n if these distinct, sorted frames show that only every nth was estimated."""
    step = int(np.gcd.reduce(np.diff(frames))) if len(frames) >= _MIN_FRAMES_FOR_STEP else 1
    return step if step <= _MAX_STEP else 1


def _nearest(frames: np.ndarray, first: int, step: int, count: int) -> np.ndarray:
    """Round each frame to `first` plus a multiple of `step`, below `count`. Ties round down."""
    slots = (frames - first + (step - 1) // 2) // step
    return first + step * np.clip(slots, 0, max(count - 1 - first, 0) // step)


@dataclass(frozen=True)
class Entry:
    """One video's validated annotation. Its arrays may be read-only memory maps."""

    origin: str
    """The entry's file and name, for error messages."""
    keypoints: np.ndarray
    """(people, T, joints, 2), or if compressed (detections, joints, 2)."""
    scores: np.ndarray
    detected_in: np.ndarray | None
    """If compressed, the frame of each detection."""
    total_frames: int
    shape: tuple[int, int]
    """The frame's height and width. (1, 1) if the file gives normalised joints and no size."""
    is_normalised: bool
    """Whether x and y are fractions of the frame's width and height, and not pixels."""
    source: str
    """The video's path. Like `source_version`, it is empty unless `msrf poses` made the file."""
    source_version: str

    @property
    def joints(self) -> int:
        return self.keypoints.shape[-2]

    @classmethod
    def from_fields(cls, fields: Fields, origin: str) -> 'Entry':
        def require(condition: Any, message: str) -> None:
            if not condition:
                raise InputError(f'{origin}: {message}.')

        require('keypoint' in fields, "the entry has no 'keypoint' array")
        keypoints, detected_in = fields['keypoint'], fields.get('frame_inds')
        require(
            keypoints.ndim in (3, 4) and keypoints.shape[-2] and keypoints.shape[-1] in (2, 3, 4),
            'keypoint must be (people, frames, joints, 2) or (frames, joints, 2), not '
            f'{keypoints.shape}',
        )
        sample = sample_joints(keypoints)
        is_normalised = not are_pixels(sample)
        require(
            not (is_normalised and surround_origin(sample)),
            'keypoint seems to be in metres or centred on the body. Give pixels, or fractions of '
            "the frame's width and height",
        )
        scores: Any = fields.get('keypoint_score')
        if scores is None:
            channel = score_channel(sample)
            scores = keypoints[..., channel] if channel else is_located(keypoints)
        require(
            scores.shape == keypoints.shape[:-1],
            f'keypoint_score must have the shape {keypoints.shape[:-1]}, not {scores.shape}',
        )
        size = fields.get('img_shape', np.ones(2 if is_normalised else 0))
        if keypoints.ndim == 4:
            detected_in = None
        elif detected_in is None:
            require(
                size.size or 'total_frames' in fields,
                "the entry has no img_shape. For Kinetics' skeletons, give the index file and not "
                'the folder of per-video files',
            )
            keypoints, scores = keypoints[None], scores[None]  # one person
        require(
            size.shape in ((2,), (3,)) and ((size >= 1) & np.isfinite(size)).all(),
            'img_shape must be the (height, width) of the frames that the joints were found in',
        )
        total = fields.get('total_frames', np.array(keypoints.shape[1] * (detected_in is None)))
        require(total.size == 1 and 1 <= total.item() < 2**31, 'total_frames must be 1 or more')
        if detected_in is None:
            require(keypoints.shape[1], 'keypoint has no frames')
            require(
                is_normalised or not lie_beyond(sample, size[0], size[1]),
                f'the joints lie outside img_shape {tuple(size.tolist())}. Set it to the (height, '
                'width) of the frames that the joints were found in',
            )
            people = len(keypoints)
        else:
            require(
                detected_in.shape == keypoints.shape[:1],
                f'frame_inds has {detected_in.size} numbers, but there are {len(keypoints)} poses',
            )
            require(
                ((detected_in >= 0) & (detected_in <= total.item())).all(),
                f'frame_inds must be from 0 to total_frames, which is {total.item()}',
            )
            detected_in = detected_in.astype(np.int64)
            people = np.unique(detected_in, return_counts=True)[1].max(initial=0)
        require(people <= MAX_PEOPLE, f'{people:,} people exceed the limit of {MAX_PEOPLE:,}')
        return cls(
            origin,
            keypoints[..., :2],
            scores,
            detected_in,
            int(total.item()),
            (int(size[0]), int(size[1])),
            is_normalised,
            *(str(fields.get(key, '')) for key in _SOURCE_FIELDS),
        )

    def check_video(self, video: str, shape: tuple[int, int]) -> None:
        """Refuse a video that was replaced, or whose (height, width) shows that it is rotated."""
        is_source = self.source and os.path.realpath(video) == os.path.realpath(self.source)
        if is_source and not has_content_of(video, self.source_version):
            raise InputError(
                f'{video} has changed since its skeletons ({self.origin}) were extracted. '
                'Run `msrf poses` again.'
            )
        if self.detected_in is None:
            is_rotated = _same_proportions(shape[::-1], self.shape)
        else:  # copies of Kinetics are often squeezed to 340x256, upright videos included
            is_rotated = shape[::-1] == self.shape
        if is_rotated and not _same_proportions(shape, self.shape):
            raise InputError(
                f'The frames of {video} have the (height, width) {shape}, but its skeletons '
                f'({self.origin}) are for {self.shape}: one of the two is rotated. Extract the '
                'skeletons from this video with `msrf poses`, or correct img_shape.'
            )

    def rate(self, video: str, frames: int, *, fps: float | None = None, step: int = 1) -> float:
        """Return the entry's frames per video frame. Raise if their lengths cannot be matched.

        Args:
            frames: The number of frames in the video.
            step: Also accept an entry that counts only one frame in `step`.
        """
        is_dense = self.detected_in is None
        rates = sorted([1.0, 1 / step], key=lambda rate: abs(frames * rate - self.total_frames))
        if fps and not is_dense:  # Kinetics was resampled before estimation
            rates.append(KINETICS_FPS / fps)
        for rate in rates:
            if lengths_agree(frames * rate, self.total_frames):
                return rate
        errors = {rate: abs(frames * rate / self.total_frames - 1) for rate in rates}
        if not is_dense and min(errors.values()) <= KINETICS_SPARE:
            return min(errors, key=errors.__getitem__)
        advice = 'Extract them from this copy of the video with `msrf poses`.'
        if is_dense and lengths_agree(len(self.keypoints), frames):
            advice = _AXES_ADVICE
        # The entry could also cover just the start of the video, so the user must decide.
        elif (n := round(frames / self.total_frames)) > 1 and abs(
            frames / n - self.total_frames
        ) < 2:
            other_fix = f', or set their total_frames to {frames}' if is_dense else ''
            advice += f' If they are one frame in {n}, give LoadSkeleton frame_step={n}{other_fix}.'
        raise InputError(
            f'{video} has {frames} frames, but its skeletons ({self.origin}) are for '
            f'{self.total_frames}. {advice}'
        )

    def poses(self, frames: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Return float32 (people, frames, joints, 2) in the pixels of `shape`, and the scores.

        A frame that the estimator skipped gets the nearest pose. People are not tracked, so
        interpolating between two poses could mix two people.
        """
        frames = np.asarray(frames, np.int64)
        if self.detected_in is None:
            keypoints, scores = self._dense(frames)
        else:
            keypoints, scores = self._compressed(frames, self.detected_in)
        if not len(keypoints):
            keypoints = np.zeros((1, *keypoints.shape[1:]))
            scores = np.zeros((1, *scores.shape[1:]))
        scores = np.where(is_located(keypoints), scores, 0)
        if self.is_normalised:  # 0 is the frame's edge, half a pixel before the first centre
            return usable(keypoints * np.array(shape[::-1], np.float32) - 0.5, scores)
        factors = shape[1] / self.shape[1], shape[0] / self.shape[0]
        return usable(resized(keypoints, factors), scores)

    def _dense(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stored = self.keypoints.shape[1]
        step = max(round(self.total_frames / stored), 1)
        is_subsampled = step <= _MAX_STEP and abs(self.total_frames / step - stored) < 1
        if not (is_subsampled or (step == 1 and lengths_agree(stored, self.total_frames))):
            raise InputError(
                f'{self.origin}: keypoint has {stored} frames, but total_frames is '
                f'{self.total_frames}. {_AXES_ADVICE}'
            )
        rows = _nearest(frames, 0, step, stored * step) // step
        if not (self.scores[:, rows] > 0).any(axis=(0, 2)).all():  # zeros may fill skipped frames
            found = np.flatnonzero((self.scores > 0).any(axis=(0, 2)))
            if (gap := _regular_step(found)) > 1:
                rows = _nearest(rows, found[0] % gap, gap, stored)
        return self.keypoints[:, rows], self.scores[:, rows]

    def _compressed(self, frames: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = np.unique(numbers)
        step, first = _regular_step(found), int(found[0]) if len(found) else 0
        all_odd = bool((found % 2).all())  # as in Kinetics, which counts from 1
        if all_odd and step == 1:
            step = 2
        # 1 if `frame_inds` count from 1, and otherwise 0.
        base = int(first > 0 and (all_odd or found[-1] == self.total_frames))
        wanted = _nearest(frames, (first - base) % step, step, self.total_frames) + base
        order = np.argsort(numbers, kind='stable')
        starts, stops = np.searchsorted(numbers[order], [wanted, wanted + 1])
        slots = starts + np.arange((stops - starts).max())[:, None]
        rows = order[np.minimum(slots, len(order) - 1)]
        return self.keypoints[rows], np.where((slots < stops)[..., None], self.scores[rows], 0)
