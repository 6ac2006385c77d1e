"""Joining stored skeletons to the sampled frames."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..core.errors import InputError
from ..skeleton.sources import SkeletonSource
from ..upstream.keypoints import LEFT_BEHIND

_TRACES_OF_MOVING = ('scale_factor', 'crop_bbox', 'flip', 'lazy', 'input_shape')


@TRANSFORMS.register_module()
class LoadSkeleton(BaseTransform):
    """Add the poses of the decoded frames, in their pixels. docs/skeletons.md has the formats.

    Needs `imgs`, `frame_inds`, `total_frames`, and `filename` or `frame_dir`. Adds `keypoint`
    (people, frames, joints, 2) and `keypoint_score`, both zero for an absent joint.

    Args:
        source: A skeleton file, or a folder with a file per video. By default the dataset's
            `skeletons`.
        keypoint_folder: The files that Kinetics' index refers to. By default `kpfiles` beside it.
        frame_step: Accept entries that hold, and count, only one frame in this many.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        *,
        keypoint_folder: str | None = None,
        frame_step: int = 1,
    ) -> None:
        if not isinstance(frame_step, int) or frame_step < 1:
            raise InputError(f'frame_step must be a positive integer, not {frame_step!r}.')
        self.source = source
        self.keypoint_folder = keypoint_folder
        self.frame_step = frame_step

    def open(self, results: Mapping[str, Any]) -> SkeletonSource:
        source = self.source or results.get('skeletons')
        if not source:
            raise InputError(
                'LoadSkeleton has no skeletons. Give VideoListDataset skeletons=FILE_OR_FOLDER, or '
                'the step source=FILE_OR_FOLDER. `msrf poses` makes them.'
            )
        return SkeletonSource(source, self.keypoint_folder)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if LEFT_BEHIND in results:
            raise InputError(results[LEFT_BEHIND])
        if 'imgs' not in results or any(key in results for key in _TRACES_OF_MOVING):
            raise InputError(
                'Put LoadSkeleton straight after the step that decodes the frames, before any '
                'Resize, crop or Flip, so that those move the joints too.'
            )
        is_video = 'filename' in results
        video = os.fspath(results['filename' if is_video else 'frame_dir'])
        entry = self.open(results).entry(video, has_suffix=is_video)
        shape = results['imgs'][0].shape[:2]
        entry.check_video(video, shape)
        frames, length = np.ravel(results['frame_inds']), results['total_frames']
        if not is_video:  # video decoders take `frame_inds` as they are
            frames = frames - results.get('start_index', 0)
            if 'offset' in results:  # a part of the folder, whose whole length is unknown
                frames = frames + results['offset']
                length = max(length + results['offset'], entry.total_frames * self.frame_step)
        rate = entry.rate(video, length, fps=results.get('avg_fps'), step=self.frame_step)
        nearest = np.ceil(frames * rate - 0.5)
        results['keypoint'], results['keypoint_score'] = entry.poses(nearest, shape)
        return results

    def __repr__(self) -> str:
        return f'{type(self).__name__}(source={self.source!r}, frame_step={self.frame_step})'
