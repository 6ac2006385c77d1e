"""The two-stream paper's sampling: most frames from the shot of highest entropy."""

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from mmaction.registry import TRANSFORMS

from ..core.errors import InputError
from ..shots import CutSettings, Footage, FrameFiles, ShotCache, Shots, VideoFile, analyse
from ..shots.cache import UnwritableCacheError
from ..shots.footage import FRAME_TEMPLATE, shrink
from ..shots.sampling import motion_sampling, reconstruct
from ..video import VideoReader
from .segment_sampling import SegmentSampleFrames, frames_in_segments
from .video_loading import with_suffix

# These place `SampleFrames`' window within a video. Our clips span the whole video.
_WINDOW_OPTIONS = {
    'frame_interval',
    'temporal_jitter',
    'out_of_bound_opt',
    'keep_tail_frames',
    'target_fps',
}
_MISCOUNT = 2  # other readers go by the header, which often promises a frame too many
_NOT_IN_FLOW = 'ShotEntropySampleFrames finds shots in RGB frames, not in optical flow.'


def _numbers(results: dict[str, Any]) -> range:
    """Return the numbers of the raw frames, or of an array's rows, that make up the video."""
    first = results['start_index'] + results.get('offset', 0)
    return range(first, first + results['total_frames'])


def _raw_frames(results: dict[str, Any]) -> FrameFiles:
    folder, numbers = os.fspath(results['frame_dir']), _numbers(results)
    if results.get('modality') != 'Flow':
        return FrameFiles(folder, results['filename_tmpl'], numbers)
    if not os.path.isfile(picture := os.path.join(folder, FRAME_TEMPLATE.format(numbers[0]))):
        raise InputError(f'{picture} is missing. {_NOT_IN_FLOW} Extract them beside the flow.')
    return FrameFiles(folder, FRAME_TEMPLATE, numbers)


def _thumbnails_in_memory(results: dict[str, Any]) -> Iterator[np.ndarray]:
    if results.get('modality') == 'Flow':
        raise InputError(_NOT_IN_FLOW)
    return (shrink(np.asarray(results['array'][row], np.uint8)) for row in _numbers(results))


def _footage(results: dict[str, Any]) -> Footage:
    reader = results.get('video_reader')
    if isinstance(reader, VideoReader):
        return VideoFile(reader.source.name, reader.source.content)
    if 'filename_tmpl' in results and 'frame_dir' in results:
        return _raw_frames(results)
    if 'filename' not in results:
        raise InputError('ShotEntropySampleFrames needs pictures: a video or raw frames.')
    return VideoFile(with_suffix(results['filename']))


@TRANSFORMS.register_module()
class ShotEntropySampleFrames(SegmentSampleFrames):
    """Thin each shot out by its entropy, and take a frame from each equal part of what is left.

    Needs `total_frames`, `start_index`, and `filename` or else `frame_dir` and `filename_tmpl`.
    Adds `frame_inds`, `clip_len`, `num_clips` and `frame_interval`.

    Args:
        clip_len: The number of parts.
        num_clips: How many clips to take. Each lies later within the parts than the one before.
        test_mode: Take middle frames wherever training takes random ones.
        twice_sample: In test mode, add as many clips again, between the others.
        weighting: 'entropy' is the paper's. With 'motion', the parts hold equal movement.
        average_interval: The shot of highest entropy keeps every so-manyth frame.
        random_interval: Other shots keep a random frame in so many. A list gives a value to
            each in order of time, and its last to the rest.
        cuts: Arguments of `CutSettings`.
        cache_dir: Where analyses are kept. By default, in the user's cache folder.
        window: `SampleFrames`' other arguments, such as `frame_interval`, have no effect.
    """

    def __init__(
        self,
        clip_len: int = 16,
        *,
        num_clips: int = 1,
        test_mode: bool = False,
        twice_sample: bool = False,
        weighting: Literal['entropy', 'motion'] = 'entropy',
        average_interval: int = 2,
        random_interval: int | Sequence[int] = 4,
        cuts: dict[str, Any] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        **window: Any,
    ) -> None:
        super().__init__(clip_len, num_clips=num_clips, test_mode=test_mode)
        if unknown := sorted(window.keys() - _WINDOW_OPTIONS):
            raise TypeError(f'ShotEntropySampleFrames has no argument {unknown[0]!r}.')
        if weighting not in ('entropy', 'motion'):
            raise InputError(f"weighting must be 'entropy' or 'motion', not {weighting!r}.")
        others = (
            list(random_interval) if isinstance(random_interval, Sequence) else [random_interval]
        )
        if not others or not all(
            isinstance(interval, int) and interval > 0 for interval in (average_interval, *others)
        ):
            raise InputError(
                'average_interval and random_interval must be positive integers (4 for a rate '
                f'of 1/4), not {average_interval!r} and {random_interval!r}.'
            )
        self.twice_sample = twice_sample
        self.weighting = weighting
        self.average_interval = average_interval
        self.random_intervals = others
        self.cache = ShotCache(cache_dir, CutSettings(**cuts or {}))

    def _draw(self, count: int) -> np.ndarray:
        return np.full(count, 0.5) if self.test_mode else np.random.random(count)

    def reconstruct(self, shots: Shots) -> np.ndarray:
        """Return the frames of the reconstructed video. By motion, it has the paper's length."""
        frames = reconstruct(shots, self.average_interval, self.random_intervals, self._draw)
        if self.weighting == 'motion':
            return motion_sampling(shots.motion, self._draw(len(frames)))
        return frames

    def sample(self, shots: Shots) -> np.ndarray:
        """Return the (clips, clip_len) frames, counted from 0."""
        draws = self._draw(self.num_clips * self.clip_len).reshape(self.num_clips, -1)
        # Clips in order of time are what 2D models make their segments of.
        positions = (np.arange(self.num_clips)[:, None] + draws) / self.num_clips
        if self.test_mode and self.twice_sample:
            positions = np.concatenate([positions, positions - 0.5 / self.num_clips])
        if self.weighting == 'motion':
            return motion_sampling(shots.motion, positions)
        kept = self.reconstruct(shots)
        return kept[frames_in_segments(len(kept), positions)]

    def shots_of(self, results: dict[str, Any]) -> Shots:
        if 'array' in results:  # frames in memory, from MMAction2's inferencer
            return analyse(_thumbnails_in_memory(results), self.cache.settings)
        try:
            return self.cache.shots(_footage(results))
        except UnwritableCacheError as error:  # a full disk should not end a training run
            warnings.warn(f'{error} Until then, videos are analysed at every use.', stacklevel=1)
            return error.shots

    def _frames(self, results: dict[str, Any]) -> np.ndarray:
        shots, total = self.shots_of(results), results['total_frames']
        frames = self.sample(shots)
        # Our reader may count frames that a damaged file then lacks, but its numbers are ours.
        ours = isinstance(results.get('video_reader'), VideoReader)
        if ours or abs(total - shots.total_frames) <= _MISCOUNT:
            return np.minimum(frames, total - 1)
        return frames * total // shots.total_frames  # the best guess at their numbering

    def __repr__(self) -> str:
        return (
            f'{super().__repr__()[:-1]}, weighting={self.weighting!r}, '
            f'average_interval={self.average_interval}, random_interval={self.random_intervals})'
        )
