"""The small recipe's pipeline steps: choosing snippets of three frames, and packing their poses."""

from typing import Any

import numpy as np
import torch
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..core.errors import InputError
from ..skeleton.layouts import get_layout
from .segment_sampling import SegmentSampleFrames

SNIPPET_STEP_SECONDS = 1 / 15  # long enough to show slow motion, short enough to follow a punch
_PEOPLE = 2


def snippet_frames(key_frames: np.ndarray, total_frames: int, fps: float) -> np.ndarray:
    """Return (..., 3) frame numbers: each key frame between its two neighbours.

    A key frame at the very start or end moves inwards, so that it has both.
    """
    step = min(max(1, round(fps * SNIPPET_STEP_SECONDS)), (total_frames - 1) // 2)
    centres = np.clip(key_frames, step, total_frames - 1 - step)
    return centres[..., None] + np.array([-step, 0, step])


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
        joined = np.concatenate([points, scores[..., None]], -1, dtype=np.float32)
        joined = np.pad(joined, [(0, _PEOPLE), (0, 0), (0, 0), (0, 0)])
        clips = np.stack(np.split(joined, results['num_clips'], 1))
        most_seen = np.argsort(-clips[..., 2].sum((2, 3)), kind='stable')[:, :_PEOPLE]
        results['poses'] = torch.from_numpy(clips[np.arange(len(clips))[:, None], most_seen])
        return results
