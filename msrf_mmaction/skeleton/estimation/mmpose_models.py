"""Loading any 2D mmpose model or mmdet detector from its config and checkpoint."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope
from mmengine.runner import CheckpointLoader
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from ...core.errors import InputError, short_message
from ...core.state_dicts import weights_in
from .estimator import PERSON, TRIAL_BOX, TRIAL_FRAME, batches, indices_above, to_bgr

# Other one-stage heads, such as DEKR's and CID's, accept only one frame at a time.
_HEADS_THAT_BATCH = ('RTMOHead', 'YOLOXPoseHead')


@contextmanager
def _in_scope(config: Path, scope: str) -> Iterator[None]:
    """Build in `scope`, then restore the default scope, which both libraries overwrite."""
    try:
        with DefaultScope.overwrite_default_scope(scope), warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'The metainfo config file')
            yield
    except InputError:
        raise
    except Exception as error:  # a config is code, and can raise anything
        raise InputError(
            f'{scope} cannot run {config}: {type(error).__name__}: {short_message(error)}'
        ) from error


def _load_weights(model: torch.nn.Module, checkpoint: str, config: Path) -> None:
    """Load weights strictly. Both libraries only warn of a mismatch, and then predict noise."""
    try:
        content = CheckpointLoader.load_checkpoint(checkpoint, 'cpu', logger='silent')
    except OSError as error:
        raise InputError(f'{checkpoint} cannot be read: {error}') from error
    state = weights_in(content, checkpoint)
    consume_prefix_in_state_dict_if_present(state, 'module.')
    mismatch = f'{checkpoint} does not fit {config}'
    try:
        missing, unused = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise InputError(f'{mismatch}: {str(error).splitlines()[1].strip()}') from error
    learned = dict(model.named_parameters())
    if missing := [key for key in missing if key in learned or '.running_' in key]:
        raise InputError(f'{mismatch}: it lacks {len(missing)} tensors, such as {missing[0]}.')
    if unused := [key for key in unused if not key.startswith('data_preprocessor.')]:
        warnings.warn(
            f'{config} does not use {len(unused)} tensors of {checkpoint}, such as {unused[0]}.',
            stacklevel=2,
        )
    if dataset_meta := content.get('meta', {}).get('dataset_meta'):
        model.dataset_meta = dataset_meta


def _digest(model: Any) -> str:
    cfg = model.cfg.to_dict()
    steps = cfg['test_dataloader']['dataset']['pipeline']
    digest = hashlib.sha256(repr((cfg['model'], steps)).encode())
    for tensor in model.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


def _as_people(found: Any) -> np.ndarray:
    return np.dstack([found.keypoints[..., :2], found.keypoint_scores])


class _MMPoseModel:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._pipeline = Compose(model.cfg.test_dataloader.dataset.pipeline)
        self.digest = _digest(model)

    @torch.no_grad()
    def _predict(self, samples: Sequence[dict[str, Any]]) -> list[Any]:
        batch = [self._pipeline({**self._model.dataset_meta, **sample}) for sample in samples]
        return [result.pred_instances for result in self._model.test_step(pseudo_collate(batch))]


class MMPoseTopDown(_MMPoseModel):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.joints = self.poses([TRIAL_FRAME], [TRIAL_BOX]).shape[1]

    def poses(self, frames: Sequence[np.ndarray], boxes: Sequence[np.ndarray]) -> np.ndarray:
        distinct = {id(frame): frame for frame in frames}
        converted = {key: to_bgr(frame) for key, frame in distinct.items()}
        score = np.ones(1, np.float32)
        samples = [
            dict(img=converted[id(frame)], bbox=box[None].astype(np.float32), bbox_score=score)
            for frame, box in zip(frames, boxes, strict=True)
        ]
        return np.concatenate([_as_people(found) for found in self._predict(samples)])


class MMPoseOneStage(_MMPoseModel):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.joints = self.people([TRIAL_FRAME], 1)[0].shape[1]

    def people(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        size = len(frames) if type(self._model.head).__name__ in _HEADS_THAT_BATCH else 1
        people = []
        for batch in batches(frames, size):
            for found in self._predict([dict(img=to_bgr(frame)) for frame in batch]):
                scores = found.get('bbox_scores', found.keypoint_scores.mean(axis=1))
                people.append(_as_people(found)[indices_above(np.ravel(scores), threshold)])
        return people


def load_pose_model(config: Path, checkpoint: str, device: str) -> MMPoseTopDown | MMPoseOneStage:
    """Without a compiled mmcv, apply `upstream.mmpose_import` first."""
    from mmpose.apis import init_model
    from mmpose.models import BottomupPoseEstimator, TopdownPoseEstimator

    with _in_scope(config, 'mmpose'):
        cfg = Config.fromfile(config)
        if cfg.model.backbone.type == 'CSPNeXt':  # RTMPose asks for mmdet's, and mmpose has it too
            cfg.model.backbone.pop('_scope_', None)
        model = init_model(cfg, device=device)
        _load_weights(model, checkpoint, config)
        if isinstance(model, TopdownPoseEstimator):
            return MMPoseTopDown(model)
        if isinstance(model, BottomupPoseEstimator):
            return MMPoseOneStage(model)
    raise InputError(f'{config} is a {type(model).__name__}, which does not estimate 2D poses.')


class MMDetDetector:
    """A detector whose first class is the person."""

    def __init__(self, config: Path, checkpoint: str, device: str) -> None:
        try:
            from mmdet.apis import inference_detector, init_detector
        except (ImportError, AssertionError) as error:  # it asserts mmcv's version
            raise InputError(
                f'{config} needs mmdet and a compiled mmcv ({error}). '
                'An ONNX export of YOLOX needs neither.'
            ) from error
        with _in_scope(config, 'mmdet'):
            warnings.filterwarnings('ignore', 'checkpoint is None')
            # Without a palette, it would build the test dataset to find one.
            self._model = init_detector(config, palette='coco', device=device)
            _load_weights(self._model, checkpoint, config)
            self.digest = _digest(self._model)
        self._detect = inference_detector

    def boxes(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        with DefaultScope.overwrite_default_scope('mmdet'):
            results = self._detect(self._model, [to_bgr(frame) for frame in frames])
        everything = (result.pred_instances.cpu().numpy() for result in results)
        people = (found[found.labels == PERSON] for found in everything)
        return [found.bboxes[indices_above(found.scores, threshold)] for found in people]
