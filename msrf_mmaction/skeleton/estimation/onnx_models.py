"""Running YOLOX, RTMPose and RTMO in ONNX, in batches, with rtmlib's pre- and postprocessing.

rtmlib does not reorder colour channels. RTMPose was trained on RGB, the other two on BGR.
"""

import glob
import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from rtmlib import RTMO, YOLOX, RTMPose
from rtmlib.tools.base import BaseTool

from ...core.errors import InputError
from .estimator import PERSON, TRIAL_BOX, TRIAL_FRAME, batches, indices_above, to_bgr

Size = tuple[int, int]


@contextmanager
def _as_input_error(path: Path, expected: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # rtmlib announces what it loads
            yield
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f'{path} does not run as an ONNX export of {expected}: {error}') from error


def _digest(path: Path) -> str:
    """Hash a model with its external weights, in model.onnx.data or model.onnx_data."""
    digest = hashlib.sha256()
    for part in (path, *sorted(path.parent.glob(f'{glob.escape(path.name)}?data'))):
        with part.open('rb') as file:
            digest.update(hashlib.file_digest(file, 'sha256').digest())
    return digest.hexdigest()


def _fit_input_size(tool: BaseTool, size: Size | None, *, width_first: bool) -> None:
    """Use the graph's fixed input size if it has one, else `size`, else rtmlib's default."""
    fixed = tuple(tool.session.get_inputs()[0].shape[2:])
    if all(isinstance(side, int) for side in fixed):
        size = fixed[::-1] if width_first else fixed
    tool.model_input_size = size or tool.model_input_size


def _run(tool: BaseTool, images: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Yield each image's outputs as a batch of one, which is what rtmlib decodes."""
    (port,) = tool.session.get_inputs()
    fixed = port.shape[0] if isinstance(port.shape[0], int) else None
    for batch in batches(images, fixed or len(images)):
        inputs = np.zeros((fixed or len(batch), 3, *batch[0].shape[:2]), np.float32)
        for row, image in zip(inputs, batch, strict=False):
            row[:] = image.transpose(2, 0, 1)
        outputs = tool.session.run(None, {port.name: inputs})
        for index in range(len(batch)):
            yield [output[index : index + 1] for output in outputs]


def _run_letterboxed(
    tool: BaseTool, frames: Sequence[np.ndarray]
) -> Iterator[tuple[list[np.ndarray], float]]:
    images, ratios = zip(*(tool.preprocess(to_bgr(frame)) for frame in frames), strict=True)
    return zip(_run(tool, images), ratios, strict=True)


class OnnxDetector:
    """YOLOX, exported with or without non-maximum suppression."""

    def __init__(self, path: Path, size: Size | None, device: str) -> None:
        with _as_input_error(path, 'YOLOX'):
            self._tool = YOLOX(str(path), det_mode='multiclass', device=device)
            _fit_input_size(self._tool, size, width_first=False)
            self.boxes([TRIAL_FRAME], 1)
        self.digest = f'{_digest(path)} {self._tool.model_input_size}'

    def _people(self, outputs: list[np.ndarray], ratio: float, threshold: float) -> np.ndarray:
        if outputs[0].shape[-1] == 5:
            # rtmlib would use a fixed threshold here, and treat every class as a person.
            boxes, labels = outputs
            found = boxes[labels == PERSON]
            return found[indices_above(found[:, 4], threshold), :4] / ratio
        self._tool.score_thr = threshold
        boxes, labels = self._tool.postprocess(outputs[0], ratio)
        return boxes.reshape(-1, 4)[labels == PERSON]

    def boxes(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        return [
            self._people(outputs, ratio, threshold)
            for outputs, ratio in _run_letterboxed(self._tool, frames)
        ]


class OnnxTopDown:
    """RTMPose, or another model that classifies x and y into bins."""

    def __init__(self, tool: RTMPose, digest: str) -> None:
        self._tool = tool
        self.digest = digest
        self.joints = self.poses([TRIAL_FRAME], [TRIAL_BOX]).shape[1]

    def poses(self, frames: Sequence[np.ndarray], boxes: Sequence[np.ndarray]) -> np.ndarray:
        tool = self._tool
        crops, centres, scales = zip(*map(tool.preprocess, frames, boxes), strict=True)
        poses = []
        for outputs, centre, scale in zip(_run(tool, crops), centres, scales, strict=True):
            bins = np.divide([output.shape[-1] for output in outputs], tool.model_input_size)
            if not np.allclose(bins, bins[0], rtol=0.02):
                raise ValueError('its outputs are not bins for x and then for y')
            poses.append(np.dstack(tool.postprocess(outputs, centre, scale, bins[0])))
        return np.concatenate(poses)


class OnnxOneStage:
    """RTMO, or another model that returns scored boxes and their joints."""

    def __init__(self, tool: RTMO, digest: str) -> None:
        self._tool = tool
        self.digest = digest
        self.joints = self.people([TRIAL_FRAME], 1)[0].shape[1]

    def _decode(self, outputs: list[np.ndarray], scale: np.ndarray, threshold: float) -> np.ndarray:
        boxes, joints = outputs
        if not (boxes[..., 4] > threshold).any():  # rtmlib would invent a person
            return joints[0, :0]
        points, scores = self._tool.postprocess(outputs, 1, self._tool.nms_thr, threshold)
        # Resizing keeps the corners of the picture in place, not the centre of its first pixel.
        return np.dstack([(points + 0.5) / scale - 0.5, scores])

    def people(self, frames: Sequence[np.ndarray], threshold: float) -> list[np.ndarray]:
        size = np.array(frames[0].shape[1::-1])
        return [
            # rtmlib's own rescaling ignores that it rounded the resized picture's sides down.
            self._decode(outputs, np.floor(size * ratio) / size, threshold)
            for outputs, ratio in _run_letterboxed(self._tool, frames)
        ]


def load_pose_model(path: Path, size: Size | None, device: str) -> OnnxTopDown | OnnxOneStage:
    """Load a top-down or a one-stage model. The model's outputs show which kind it is."""
    with _as_input_error(path, 'RTMPose or RTMO'):
        tool: Any = RTMPose(str(path), device=device)
        outputs = tool.session.get_outputs()
        if len(outputs) != 2:
            raise ValueError(f'expected 2 outputs, and it has {len(outputs)}')
        one_stage = len(outputs[1].shape) == 4 or outputs[1].name == 'keypoints'
        if one_stage:
            tool = RTMO(str(path), device=device)
        _fit_input_size(tool, size, width_first=not one_stage)
        digest = f'{_digest(path)} {tool.model_input_size}'
        return OnnxOneStage(tool, digest) if one_stage else OnnxTopDown(tool, digest)
