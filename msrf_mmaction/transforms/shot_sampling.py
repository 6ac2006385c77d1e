"""The two-stream paper's sampling: most frames from the shot of highest entropy."""

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from mmaction.registry import TRANSFORMS

from ..core.errors import InputError
from ..core.files import PathLike
from ..runtime.standalone import frames_in_segments
from ..shots import CutSettings, Footage, FrameFiles, ShotCache, Shots, VideoFile, analyse
from ..shots.cache import UnwritableCacheError
from ..shots.footage import FRAME_TEMPLATE, shrink
from ..shots.sampling import motion_sampling, reconstruct
from ..video import VideoReader
from .segment_sampling import SegmentSampleFrames
from .video_loading import with_suffix

# These options position the window of `SampleFrames`. Our clips always span the whole video.
_WINDOW_OPTIONS = {
    'frame_interval',
    'temporal_jitter',
    'out_of_bound_opt',
    'keep_tail_frames',
    'target_fps',
}
_MAX_COUNT_ERROR = 2  # other readers trust the header, which often counts a frame too many
_NEEDS_RGB = 'ShotEntropySampleFrames finds shots in RGB frames, not in optical flow.'


def _frame_numbers(results: dict[str, Any]) -> range:
    """Return the numbers of the raw frames, or of an array's rows, that make up the video."""
    first = results['start_index'] + results.get('offset', 0)
    return range(first, first + results['total_frames'])


def _raw_frames(results: dict[str, Any]) -> FrameFiles:
    folder, numbers = os.fspath(results['frame_dir']), _frame_numbers(results)
    if results.get('modality') != 'Flow':
        return FrameFiles(folder, results['filename_tmpl'], numbers)
    if not os.path.isfile(picture := os.path.join(folder, FRAME_TEMPLATE.format(numbers[0]))):
        raise InputError(f'{picture} is missing. {_NEEDS_RGB} Extract them beside the flow.')
    return FrameFiles(folder, FRAME_TEMPLATE, numbers)


def _thumbnails_in_memory(results: dict[str, Any]) -> Iterator[np.ndarray]:
    if results.get('modality') == 'Flow':
        raise InputError(_NEEDS_RGB)
    return (shrink(np.asarray(results['array'][row], np.uint8)) for row in _frame_numbers(results))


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
    """Subsample each shot by its entropy, then take a frame from each equal part of the result.

    Needs `total_frames`, `start_index`, and `filename` or else `frame_dir` and `filename_tmpl`.
    Adds `frame_inds`, `clip_len`, `num_clips` and `frame_interval`.

    Args:
        clip_len: The number of parts.
        num_clips: How many clips to take. Each lies later within the parts than the one before.
        test_mode: Take middle frames instead of random ones.
        twice_sample: In test mode, double the clips by adding one between every two.
        weighting: 'entropy' is the paper's. With 'motion', the parts hold equal movement.
        average_interval: Keep every Nth frame of the shot of highest entropy.
        random_interval: Keep one random frame in N of the other shots. A list gives N for each
            shot in time order, and its last value applies to any further shots.
        cuts: Arguments of `CutSettings`.
        cache_dir: The folder of the shot cache. By default, in the user's cache folder.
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
        cache_dir: PathLike | None = None,
        **window: Any,
    ) -> None:
        super().__init__(clip_len, num_clips=num_clips, test_mode=test_mode)
        if unknown := sorted(window.keys() - _WINDOW_OPTIONS):
            raise TypeError(f'ShotEntropySampleFrames has no argument {unknown[0]!r}.')
        if weighting not in ('entropy', 'motion'):
            raise InputError(f"weighting must be 'entropy' or 'motion', not {weighting!r}.")
        intervals = random_interval if isinstance(random_interval, Sequence) else [random_interval]
        are_valid = all(isinstance(n, int) and n > 0 for n in (average_interval, *intervals))
        if not intervals or not are_valid:
            raise InputError(
                'average_interval and random_interval must be positive integers (4 for a rate '
                f'of 1/4), not {average_interval!r} and {random_interval!r}.'
            )
        self.twice_sample = twice_sample
        self.weighting = weighting
        self.average_interval = average_interval
        self.random_intervals = list(intervals)
        self.cache = ShotCache(cache_dir, CutSettings(**cuts or {}))

    def _draw(self, count: int) -> np.ndarray:
        return np.full(count, 0.5) if self.test_mode else np.random.random(count)

    def reconstruct(self, shots: Shots) -> np.ndarray:
        """Return the frames of the reconstructed video. Both weightings keep equally many."""
        frames = reconstruct(shots, self.average_interval, self.random_intervals, self._draw)
        if self.weighting == 'motion':
            return motion_sampling(shots.motion, self._draw(len(frames)))
        return frames

    def sample(self, shots: Shots) -> np.ndarray:
        """Return the (clips, clip_len) frames, counted from 0."""
        draws = self._draw(self.num_clips * self.clip_len).reshape(self.num_clips, -1)
        # Clips are in time order, because 2D models treat them as consecutive segments.
        positions = (np.arange(self.num_clips)[:, None] + draws) / self.num_clips
        if self.test_mode and self.twice_sample:
            positions = np.concatenate([positions, positions - 0.5 / self.num_clips])
        if self.weighting == 'motion':
            return motion_sampling(shots.motion, positions)
        kept = self.reconstruct(shots)
        return kept[frames_in_segments(len(kept), positions)]

    def shots_of(self, results: dict[str, Any]) -> Shots:
        if 'shots' in results:  # one shot of a video, from `EachShot`
            return results['shots']
        if 'array' in results:  # frames in memory, from MMAction2's inferencer
            return analyse(_thumbnails_in_memory(results), self.cache.settings)
        try:
            return self.cache.shots(_footage(results))
        except UnwritableCacheError as error:  # a full disk should not end a training run
            warnings.warn(f'{error} Until then, videos are analysed at every use.', stacklevel=1)
            return error.shots

    def _frames(self, results: dict[str, Any]) -> np.ndarray:
        if 'start' in results:  # a part of a recording shows one action, whatever its shots
            return super()._frames(results)
        shots, total = self.shots_of(results), results['total_frames']
        frames = self.sample(shots)
        # Our reader numbers frames as the analysis does, even if damage makes the counts differ.
        is_our_reader = isinstance(results.get('video_reader'), VideoReader)
        if is_our_reader or abs(total - shots.total_frames) <= _MAX_COUNT_ERROR:
            return np.minimum(frames, total - 1)
        return frames * total // shots.total_frames  # approximate the other reader's numbering

    def __repr__(self) -> str:
        return (
            f'{super().__repr__()[:-1]}, weighting={self.weighting!r}, '
            f'average_interval={self.average_interval}, random_interval={self.random_intervals})'
        )
