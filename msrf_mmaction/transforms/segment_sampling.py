"""MSRFNet's sampling: one frame from each of a video's equal segments."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..core.errors import InputError
from ..runtime.standalone import even_positions, frames_in_segments


@TRANSFORMS.register_module()
@dataclass(eq=False)
class SegmentSampleFrames(BaseTransform):
    """Cut a video into `clip_len` equal segments and take one frame of each, as one clip.

    Needs `total_frames` and `start_index`. Adds `frame_inds`, `clip_len`, `num_clips` and
    `frame_interval`.

    Args:
        clip_len: The number of segments.
        num_clips: How many clips to take.
        test_mode: Take evenly spaced frames of each segment (for one clip, its middle) instead
            of random ones.
    """

    clip_len: int = 4
    _: KW_ONLY
    num_clips: int = 1
    test_mode: bool = False

    def __post_init__(self) -> None:
        for name, count in (('clip_len', self.clip_len), ('num_clips', self.num_clips)):
            if not isinstance(count, int) or count < 1:
                raise InputError(f'{name} must be a positive integer, not {count!r}.')

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if results['total_frames'] < 1:
            source = results.get('filename') or results.get('frame_dir', 'The video')
            raise InputError(f'{source} has no frames.')
        frames = self._frames(results)
        results.update(
            frame_inds=(frames.ravel() + results['start_index']).astype(np.int32),
            clip_len=self.clip_len,
            num_clips=self.num_clips,
            frame_interval=None,
        )
        return results

    def _frames(self, results: dict[str, Any]) -> np.ndarray:
        """Return the (clips, clip_len) frames, counted from 0."""
        if self.test_mode:
            positions = even_positions(self.num_clips, self.clip_len)
        else:
            positions = np.random.random((self.num_clips, self.clip_len))
        return frames_in_segments(results['total_frames'], positions)
