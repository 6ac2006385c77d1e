"""The small recipe's models as the detector uses them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmcv import imresize

from ...events.detector import Frame
from ...models.snippets.head import SNIPPET_STRIDE, WINDOW_SNIPPETS
from ...skeleton.estimation.estimator import Estimator
from ...skeleton.estimation.slots import into_slots
from ...skeleton.geometry import usable
from ...transforms import PackPoses
from ..trained import Trained


class SnippetScorer:
    """Passes each snippet through the frozen network once, and pools windows of the results.

    Args:
        estimator: For a model with skeletons. It maps a list of frames to the people in each.
    """

    stride, window, hop = SNIPPET_STRIDE, WINDOW_SNIPPETS, 1

    def __init__(self, trained: Trained, estimator: Estimator | None = None) -> None:
        self._model, self._device, self._estimator = trained.model, trained.device, estimator
        self.settings = trained.model.cls_head.event_settings
        self._size = tuple(trained.model.backbone.encoder.size)
        steps = trained.cfg.test_pipeline
        layouts = [step.get('layout', 'coco') for step in steps if step['type'] == 'PackPoses']
        self._pack_poses = PackPoses(layouts[0]) if layouts else None

    @torch.no_grad()
    def embed(self, snippet: Sequence[Frame]) -> tuple[Any, list[np.ndarray]]:
        if self._pack_poses and self._estimator:
            whole = [frame.pixels(None) for frame in snippet]
            people = list(self._estimator(whole))
            pictures = [imresize(picture, self._size, interpolation='area') for picture in whole]
        else:
            people, pictures = [], [frame.pixels(self._size) for frame in snippet]
        clip = torch.from_numpy(np.stack(pictures)).permute(3, 0, 1, 2)[None]
        return self._model.backbone(clip.to(self._device)), people

    @torch.no_grad()
    def score(self, embeddings: Sequence[tuple[Any, list[np.ndarray]]]) -> np.ndarray:
        features = [torch.cat(parts, 1) for parts in zip(*(e[0] for e in embeddings), strict=True)]
        head, poses = self._model.cls_head, None
        if self._pack_poses:
            people = [in_frame for _, snippet in embeddings for in_frame in snippet]
            dense = into_slots(people, head.joints, 'The video')
            points, scores = usable(dense[..., :2], dense[..., 2])
            packed = self._pack_poses(
                {'keypoint': points, 'keypoint_score': scores, 'num_clips': 1}
            )
            poses = packed['poses'].to(self._device)
        return head.event_scores(head.pool(features, poses))[0].cpu().numpy()
