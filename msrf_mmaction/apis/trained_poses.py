"""Estimating poses inside a pipeline, for a video that has no stored skeletons."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..skeleton.estimation.estimator import Estimator
from ..skeleton.estimation.slots import into_slots
from ..skeleton.geometry import usable


@dataclass(frozen=True)
class EstimateSkeleton:
    """Takes `LoadSkeleton`'s place, and looks only at the frames that the network will see."""

    estimator: Estimator

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        _, firsts, places = np.unique(
            np.ravel(results['frame_inds']), return_index=True, return_inverse=True
        )
        people = self.estimator([results['imgs'][first] for first in firsts])
        dense = into_slots(people, self.estimator.model.joints, results['filename'])[:, places]
        results['keypoint'], results['keypoint_score'] = usable(dense[..., :2], dense[..., 2])
        return results
