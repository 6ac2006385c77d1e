"""Choosing how many views of a video a model scores. A view is one crop of one clip."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import InputError

MAX_CLIPS = 100
_CROPS = {'CenterCrop': 1, 'ThreeCrop': 3, 'TenCrop': 10}


def _with_clips(sampler: Mapping[str, Any], clips: int, is_2d: bool) -> dict[str, Any]:
    if not is_2d:
        changes = {'num_clips': clips}
    elif sampler['type'] == 'DenseSampleFrames':
        changes = {'num_sample_positions': clips}
    elif clips == 1 or (clips == 2 and sampler['type'] == 'SampleFrames'):
        # A 2D model's `num_clips` counts the frames of one clip, so it must stay.
        changes = {'twice_sample': True} if clips == 2 else {}
    else:
        raise InputError(f'This 2D model cannot take {clips} clips of a video. Try --views 1.')
    if not is_2d and sampler['type'] == 'DenseSampleFrames':
        changes = {'num_clips': 1, 'num_sample_positions': clips}
    return {key: value for key, value in sampler.items() if key != 'twice_sample'} | changes


def with_views(pipeline: Sequence[Mapping[str, Any]], views: int | str) -> list[dict[str, Any]]:
    """Return a test pipeline that takes `views`: CLIPS with the centre crop, or CLIPSxCROPS."""
    found = re.fullmatch(r'(\d{1,9})(?:x(\d{1,9}))?', str(views).lower())
    if not found or not 1 <= int(found[1]) <= MAX_CLIPS:
        raise InputError(
            f'--views is 1 to {MAX_CLIPS} clips, or clips x crops such as 2x3, not {views!r}.'
        )
    clips, crops = int(found[1]), int(found[2] or 1)
    own_crops = max(_CROPS.get(step['type'], 1) for step in pipeline)
    if crops not in (1, own_crops):
        choices = 'one crop' if own_crops == 1 else f'1 or {own_crops} crops'
        raise InputError(f'This model takes {choices} of each clip, not {crops}.')
    is_2d = any(step.get('input_format') == 'NCHW' for step in pipeline)
    steps = [dict(step) for step in pipeline]
    for index, step in enumerate(steps):
        if 'Sample' in str(step['type']):
            steps[index] = _with_clips(step, clips, is_2d)
        elif step['type'] in _CROPS and crops == 1:
            step['type'] = 'CenterCrop'
    return steps
