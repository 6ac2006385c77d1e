"""An exported model's pipeline: the standalone script's steps, and those that need this package.

Shots and skeletons are imported where they are used, because they load Numba and SciPy.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..skeleton.layouts import Layout, get_layout
from ..video import VideoReader
from . import standalone
from .standalone import Results, even_positions, frames_in_segments


class VideoInit(standalone.VideoInit):
    reader = VideoReader


@dataclass
class DenseSampleFrames(standalone.SampleFrames):
    sample_range: int = 64
    num_sample_positions: int = 10

    def frames(self, results: Results) -> np.ndarray:
        total = results['total_frames']
        last = max(total - self.sample_range, 0)
        positions = np.linspace(0, last, self.num_sample_positions, dtype=int)[:, None]
        starts = positions + np.arange(self.num_clips) * (self.sample_range // self.num_clips)
        return (starts.reshape(-1, 1) + np.arange(self.clip_len) * self.frame_interval) % total


@dataclass
class ShotEntropySampleFrames(standalone.SampleFrames):
    clip_len: int = 16
    weighting: str = 'entropy'
    average_interval: int = 2
    random_interval: int | Sequence[int] = 4
    cuts: dict[str, Any] | None = None

    def frames(self, results: Results) -> np.ndarray:
        from ..shots import CutSettings, ShotCache, VideoFile, analyse
        from ..shots.cache import UnwritableCacheError
        from ..shots.sampling import motion_sampling, reconstruct

        cache = ShotCache(None, CutSettings(**self.cuts or {}))
        try:
            if 'array' in results:  # the thumbnails of one window
                shots = analyse(iter(results['array']), cache.settings)
            else:
                shots = cache.shots(VideoFile(results['filename']))
        except UnwritableCacheError as error:
            shots = error.shots
        positions = even_positions(self.num_clips, self.clip_len)
        if self.twice_sample:
            positions = np.concatenate([positions, positions - 0.5 / self.num_clips])
        if self.weighting == 'motion':
            frames = motion_sampling(shots.motion, positions)
        else:
            intervals = np.ravel(self.random_interval).tolist()
            kept = reconstruct(shots, self.average_interval, intervals, lambda n: np.full(n, 0.5))
            frames = kept[frames_in_segments(len(kept), positions)]
        return np.minimum(frames, results['total_frames'] - 1)


@dataclass
class LoadSkeleton(standalone.LoadSkeleton):
    source: str = ''

    def __call__(self, results: Results) -> Results:
        from ..skeleton.sources import SkeletonSource

        video, shape = os.fspath(results['filename']), results['imgs'][0].shape[:2]
        entry = SkeletonSource(self.source).entry(video)
        entry.check_video(video, shape)
        length, fps = results['total_frames'], results['avg_fps']
        rate = entry.rate(video, length, fps=fps, step=self.frame_step)
        points, scores = entry.poses(np.ceil(results['frame_inds'] * rate - 0.5), shape)
        return results | {'keypoint': points, 'keypoint_score': scores}


def _check_joints(results: Results, layout: Layout) -> None:
    if (joints := results['keypoint'].shape[2]) != layout.joints:
        raise InputError(
            f'{results["filename"]} has poses of {joints} joints, but the model takes '
            f'{layout.joints}.'
        )


class PackPoses(standalone.PackPoses):
    def __init__(self, layout: Any = 'coco') -> None:
        super().__init__(get_layout(layout))

    def __call__(self, results: Results) -> Results:
        _check_joints(results, self.layout)
        return super().__call__(results)


@dataclass
class RenderSkeleton:
    layout: Any = 'coco'
    centred: bool = False
    rgb: bool = True
    thickness: float = 2.0

    def __post_init__(self) -> None:
        self.layout = get_layout(self.layout)

    def __call__(self, results: Results) -> Results:
        from ..skeleton.centring import centred
        from ..skeleton.drawing import Pen

        _check_joints(results, self.layout)
        points, scores, imgs = results['keypoint'], results['keypoint_score'], results['imgs']
        shape = imgs[0].shape[:2]
        if self.centred:
            clips = (np.split(part, results['num_clips'], 1) for part in (points, scores))
            points = np.hstack([centred(xy, seen, shape) for xy, seen in zip(*clips, strict=True)])
        drawn = list(Pen(self.layout, self.thickness).draw(points, scores, shape))
        if len(imgs) == 10 * len(drawn):  # TenCrop mirrors every other view
            drawn += [drawing[:, ::-1] for drawing in drawn]
        pairs = zip(imgs, drawn * (len(imgs) // len(drawn)), strict=True)
        return results | {'imgs': [np.dstack(pair) if self.rgb else pair[1] for pair in pairs]}


_OWN = DenseSampleFrames, ShotEntropySampleFrames, LoadSkeleton, PackPoses, RenderSkeleton
_STEPS = {
    **{name: VideoInit if 'Init' in name else step for name, step in standalone.STEPS.items()},
    **{step.__name__: step for step in _OWN},
}


def build_steps(pipeline: Sequence[Mapping[str, Any]]) -> list[Any]:
    """Build a test pipeline, or raise `ValueError` for a step that needs MMAction2."""
    steps = standalone.build_steps(pipeline, _STEPS)
    for index in range(len(steps) - 1):
        step, following = steps[index : index + 2]
        is_centred = isinstance(step, RenderSkeleton) and step.centred
        if is_centred and isinstance(following, standalone.CenterCrop):
            steps[index : index + 2] = following, step  # every crop shows the whole person
    return steps
