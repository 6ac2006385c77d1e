"""The small recipe's pipeline steps: choosing snippets of three frames, and packing their poses."""

from typing import Any

import numpy as np
import torch
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..core.errors import InputError
from ..runtime.standalone import most_seen_people, snippet_frames
from ..skeleton.layouts import get_layout
from .segment_sampling import SegmentSampleFrames


@TRANSFORMS.register_module()
class SnippetSampleFrames(SegmentSampleFrames):
    """Cut a video into equal segments, and take a snippet from the middle of each.

    Needs `total_frames`, `start_index` and `avg_fps`. Adds `frame_inds`, `clip_len` (three for each
    snippet), `num_clips` and `frame_interval`. If a `RecordingDataset` gives `key_times`, it takes
    a snippet at each of those instead.

    Args:
        snippets: The number of segments.
        num_clips: How many clips to take, with their snippets evenly spaced within each segment.
    """

    def __init__(self, snippets: int = 8, *, num_clips: int = 1) -> None:
        super().__init__(snippets, num_clips=num_clips, test_mode=True)

    def _frames(self, results: dict[str, Any]) -> np.ndarray:
        fps = results.get('avg_fps') or 30  # a folder of frames has no rate
        if 'key_times' in results:
            key_frames = results['video_reader'].timing.frame_at(results['key_times'])
        else:
            key_frames = super()._frames(results)
        return snippet_frames(key_frames, results['total_frames'], fps)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        results = super().transform(results)
        return results | {'clip_len': len(results['frame_inds']) // self.num_clips}


@TRANSFORMS.register_module()
class PackPoses(BaseTransform):
    """Replace `keypoint` and `keypoint_score` by `poses`, so that later steps leave them alone.

    `poses` is (clips, 2, clip_len, joints, 3): x, y and score of the two people who are seen most.
    `PackActionInputs(algorithm_keys=['poses'])` hands it to the model.

    Args:
        layout: As for `RenderSkeleton`. Poses with another number of joints are refused.
    """

    def __init__(self, layout: Any = 'coco') -> None:
        self.layout = get_layout(layout)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, scores = results.pop('keypoint'), results.pop('keypoint_score')
        if points.shape[2] != self.layout.joints:
            raise InputError(
                f'{results.get("filename")} has poses of {points.shape[2]} joints, but the model '
                f'takes {self.layout.joints}.'
            )
        results['poses'] = torch.from_numpy(most_seen_people(points, scores, results['num_clips']))
        return results
