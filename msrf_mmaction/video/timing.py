"""When each frame is shown, in seconds from the first frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

_ROUNDING = 0.0015  # seconds: Matroska and FLV store whole milliseconds
_EPSILON = 1e-6  # seconds: a frame's start, once rounded, must still find that frame
_CLOCK_RESET = 16  # frames: reordering never steps back further than this
_SHORTEST_GAP = 0.25  # seconds
_GAP_RATIO = 4  # to the usual duration of the frames nearby
_NEARBY = 4  # frames on either side


@dataclass(frozen=True, slots=True, eq=False)
class Timing:
    """The times of a video's frames. Each frame is shown until the next one starts.

    Attributes:
        fps: The average frame rate.
        edges: Each frame's start, then the video's end. None if the rate is constant.
    """

    frames: int
    fps: float
    edges: np.ndarray | None = None

    @classmethod
    def of_timestamps(cls, stamps: np.ndarray, last_duration: float, stated_fps: float) -> Self:
        """Build strictly increasing times from a file's timestamps, which may be faulty.

        Args:
            stamps: Each frame's timestamp in seconds, in display order, or NaN if it has none.
            last_duration: How long the file says that the last frame lasts, or 0.
            stated_fps: The header's frame rate. It is used only if the timestamps agree with it.
        """
        frames = len(stamps)
        if _is_regular(np.sort(stamps) - stamps.min(), stated_fps, last_duration):
            return cls(frames, stated_fps)
        starts = _increasing_times(stamps, 1 / stated_fps)
        measured_fps = round(float((frames - 1) / starts[-1]), 9) if frames > 1 else 0
        for fps in (stated_fps, measured_fps):
            if fps and _is_regular(starts, fps, last_duration):
                return cls(frames, fps)
        if last_duration < _ROUNDING:  # unknown, or FFmpeg's guess of 1000 fps
            last_duration = _usual_step(starts, 1 / stated_fps)
        edges = np.append(starts, starts[-1] + last_duration)
        return cls(frames, float(frames / edges[-1]), edges)

    @property
    def is_constant(self) -> bool:
        return self.edges is None

    @property
    def duration(self) -> float:
        return float(self.time_of(self.frames))

    def time_of(self, frames: ArrayLike) -> np.ndarray:
        """Return when each of `frames` starts. The frame after the last gives the video's end."""
        numbers = np.asarray(frames)
        return numbers / self.fps if self.edges is None else self.edges[numbers]

    def frame_at(self, seconds: ArrayLike) -> np.ndarray:
        """Return the frame shown at each time. Outside the video, that is the first or the last."""
        times = np.asarray(seconds, float) + _EPSILON
        if self.edges is None:
            found = np.floor(times * self.fps)
        else:
            found = np.searchsorted(self.edges, times, side='right') - 1
        return np.clip(found, 0, self.frames - 1).astype(np.int64)

    def frames_between(self, start: float, end: float) -> range:
        """Return the frames that are shown from `start` until just before `end`: at least one."""
        first, last = self.frame_at([start, end - 2 * _EPSILON]).tolist()
        return range(first, max(first, last) + 1)

    def gaps(self) -> list[tuple[float, float]]:
        """Return the start and end of each stretch in which frames were lost or not recorded."""
        if self.edges is None:
            return []
        durations = np.diff(self.edges)
        long = np.flatnonzero(durations > _SHORTEST_GAP)
        nearby = sliding_window_view(np.pad(durations, _NEARBY, 'reflect'), 2 * _NEARBY + 1)
        usual = np.median(nearby[long], axis=1)
        gaps = np.c_[self.edges[long] + usual, self.edges[long + 1]]
        return [(start, end) for start, end in gaps[durations[long] > _GAP_RATIO * usual].tolist()]


def _is_regular(starts: np.ndarray, fps: float, last_duration: float) -> bool:
    error = np.abs(starts - np.arange(len(starts)) / fps).max()
    return bool(error < min(_ROUNDING, 0.5 / fps)) and last_duration * fps < 1.75


def _usual_step(stamps: np.ndarray, default: float) -> float:
    steps = np.abs(np.diff(stamps))
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else default


def _increasing_times(stamps: np.ndarray, default_step: float) -> np.ndarray:
    """Return times from 0 that continue across clock resets, with missing ones interpolated."""
    numbers = np.flatnonzero(~np.isnan(stamps))
    if not len(numbers):
        return np.arange(len(stamps)) * default_step
    known = stamps[numbers]
    resets = np.diff(known) < -_CLOCK_RESET * _usual_step(known, default_step)
    known = known[np.lexsort((known, np.r_[0, np.cumsum(resets)]))]  # sorts between resets
    step = _usual_step(known, default_step)
    known = np.r_[0, np.cumsum(np.where(resets, step, np.diff(known)))] + numbers[0] * step
    known, distinct = np.unique(known, return_index=True)
    numbers, every = numbers[distinct], np.arange(len(stamps))
    outside = every - np.clip(every, numbers[0], numbers[-1])
    return np.interp(every, numbers, known) + outside * step
