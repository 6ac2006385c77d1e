"""Estimating poses for a trained model, and checking that their joint layout fits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.files import PathLike
from ..skeleton.estimation.estimator import Estimator
from ..skeleton.estimation.slots import into_slots
from ..skeleton.geometry import usable
from ..skeleton.layout_detection import detect_layout, sample_poses
from ..skeleton.layouts import COCO, LAYOUTS, Layout
from ..skeleton.sources import SkeletonSource


def _drawn_layouts(steps: Sequence[Any]) -> list[tuple[Layout, str | None]]:
    """Return each layout that the pipeline draws, with its name, or None for a custom layout."""
    return [
        (step.layout, next((name for name in LAYOUTS if LAYOUTS[name] == step.layout), None))
        for step in steps
        if isinstance(getattr(step, 'layout', None), Layout)
    ]


def check_estimator(steps: Sequence[Any], estimator: Estimator | None) -> None:
    """Raise if the estimator gives another layout. None stands for the default estimator.

    A custom layout is not checked here. `RenderSkeleton` checks its number of joints.
    """
    joints = estimator.model.joints if estimator else COCO.joints
    for layout, name in _drawn_layouts(steps):
        # Human3.6M also has 17 joints, but a 17-joint estimator always gives COCO's.
        if name and (joints != layout.joints or name == 'h36m'):
            raise InputError(
                f'The model was trained on {layout.joints} joints in the layout '
                f'{name}, but the pose estimator gives '
                f'{"COCO-17" if joints == COCO.joints else joints}. Make poses with the estimator '
                'that made the training skeletons, and give them as --skeletons FILE.'
            )


def check_stored(steps: Sequence[Any], path: PathLike, videos: Sequence[str]) -> None:
    """Raise if two videos share skeletons, or the joints are as many but of another layout."""
    source = SkeletonSource(path)
    source.check_distinct(videos)
    for layout, name in _drawn_layouts(steps):
        found = name and detect_layout(sample_poses(source, videos, layout.joints), name)
        if found != name:
            raise InputError(
                f'The model was trained on the layout {name}, but the skeletons in {source.path} '
                f'have the layout {found}.'
            )


@dataclass(frozen=True)
class EstimateSkeleton:
    """Replaces `LoadSkeleton` in a pipeline, and estimates poses for the sampled frames only."""

    estimator: Estimator

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        _, firsts, inverse = np.unique(
            np.ravel(results['frame_inds']), return_index=True, return_inverse=True
        )
        people = self.estimator([results['imgs'][first] for first in firsts])
        dense = into_slots(people, self.estimator.model.joints, results['filename'])[:, inverse]
        results['keypoint'], results['keypoint_score'] = usable(dense[..., :2], dense[..., 2])
        return results
