"""The transform that loads stored skeletons for the sampled frames."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..core.errors import InputError
from ..core.files import PathLike
from ..skeleton.sources import SkeletonSource
from ..upstream.keypoints import LEFT_BEHIND

_GEOMETRIC_TRANSFORM_KEYS = ('scale_factor', 'crop_bbox', 'flip', 'lazy', 'input_shape')


@TRANSFORMS.register_module()
@dataclass(eq=False)
class LoadSkeleton(BaseTransform):
    """Add the poses of the decoded frames, in their pixels. docs/skeletons.md has the formats.

    Needs `imgs`, `frame_inds`, `total_frames`, and `filename` or `frame_dir`. Adds `keypoint`
    (people, frames, joints, 2) and `keypoint_score`, both zero for an absent joint.

    Args:
        source: A skeleton file, or a folder with a file per video. By default the dataset's
            `skeletons`.
        keypoint_folder: The files that Kinetics' index refers to. By default `kpfiles` beside it.
        frame_step: Also accept entries that store and count only every Nth frame.
    """

    source: PathLike | None = None
    _: KW_ONLY
    keypoint_folder: str | None = None
    frame_step: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.frame_step, int) or self.frame_step < 1:
            raise InputError(f'frame_step must be a positive integer, not {self.frame_step!r}.')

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
        if 'imgs' not in results or any(key in results for key in _GEOMETRIC_TRANSFORM_KEYS):
            raise InputError(
                'Put LoadSkeleton straight after the step that decodes the frames, before any '
                'Resize, crop or Flip, so that those move the joints too.'
            )
        is_video = 'filename' in results
        video = os.fspath(results['filename' if is_video else 'frame_dir'])
        entry = self.open(results).entry(video, has_suffix=is_video)
        shape = results['imgs'][0].shape[:2]
        entry.check_video(video, shape)
        frames = np.ravel(results['frame_inds'])
        length = results.get('video_frames', results['total_frames'])
        if not is_video:  # only raw frames are numbered from start_index
            frames = frames - results.get('start_index', 0)
            if 'offset' in results:  # a range within a folder whose full length is unknown
                frames = frames + results['offset']
                length = max(length + results['offset'], entry.total_frames * self.frame_step)
        rate = entry.rate(video, length, fps=results.get('avg_fps'), step=self.frame_step)
        nearest = np.ceil(frames * rate - 0.5)
        results['keypoint'], results['keypoint_score'] = entry.poses(nearest, shape)
        return results
