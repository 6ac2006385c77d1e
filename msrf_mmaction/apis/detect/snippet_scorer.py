"""The small recipe's models as the detector uses them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...events.detector import Frame
from ...runtime.standalone import resize
from ...runtime.video_model import VideoModel, step_type
from ...skeleton.estimation.estimator import Estimator
from ...skeleton.estimation.slots import into_slots
from ...skeleton.geometry import usable


class SnippetScorer:
    """Passes each snippet through the frozen network once, and pools windows of the results.

    Args:
        estimator: For a model with skeletons. It maps a list of frames to the people in each.
    """

    hop = 1

    def __init__(self, trained: VideoModel, estimator: Estimator | None = None) -> None:
        network = trained.snippet_network
        assert network is not None
        self._network, self._estimator = network, estimator
        self.stride, self.window, self.settings = network.stride, network.window, network.settings
        steps: dict[str, Any] = {step_type(step): step for step in trained.pipeline_steps}
        size = steps['Resize'].scale if 'Resize' in steps else steps['VideoDecode'].size
        self._size = int(size[0]), int(size[1])
        self._pack_poses = steps.get('PackPoses')

    def embed(self, snippet: Sequence[Frame]) -> tuple[Any, list[np.ndarray]]:
        if self._pack_poses and self._estimator:
            whole = [frame.pixels(None) for frame in snippet]
            people = list(self._estimator(whole))
            pictures = [resize(picture, *self._size, area=True) for picture in whole]
        else:
            people, pictures = [], [frame.pixels(self._size) for frame in snippet]
        return self._network.embed(np.stack(pictures).transpose(3, 0, 1, 2)[None]), people

    def score(self, embeddings: Sequence[tuple[Any, list[np.ndarray]]]) -> np.ndarray:
        poses = None
        if self._pack_poses:
            people = [in_frame for _, snippet in embeddings for in_frame in snippet]
            dense = into_slots(people, self._pack_poses.layout.joints, 'The video')
            points, scores = usable(dense[..., :2], dense[..., 2])
            results = {'keypoint': points, 'keypoint_score': scores, 'num_clips': 1}
            poses = np.asarray(self._pack_poses(results)['poses'])
        return self._network.score([features for features, _ in embeddings], poses)
