"""Choosing and loading the models that estimate poses."""

import importlib.util
import os
import re
import warnings
from pathlib import Path
from typing import Any

import torch

from ...core.errors import InputError
from ...core.files import PathLike
from ...engine.usable_gpu import find_gpu_fault
from ...skeleton.estimation.estimator import Detector, Estimator, TopDown
from ...upstream import mmpose_import
from .download import is_url, local_onnx

# Maps our names for the sizes of the published models to rtmlib's names.
SIZES = {'small': 'lightweight', 'medium': 'balanced', 'large': 'performance'}
_FAMILIES = {'rtmpose': 'MODE', 'rtmo': 'RTMO_MODE'}  # each one's table of URLs in rtmlib.Body
_PIP_EXTRA = "pip install 'msrf_mmaction[poses]'"
_INSTALL = {'rtmlib': _PIP_EXTRA, 'mmpose': f'{_PIP_EXTRA} && pip install --no-deps mmpose==1.3.2'}


def _require(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f'This model needs {package}. Install it with:\n  {_INSTALL[package]}')
    return Path(spec.origin).parent


def checked_device(device: str | None) -> str:
    if device is not None and not re.fullmatch(r'cpu|cuda(:\d+)?', device):
        raise InputError(f"The device is 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    index = int((device or '').partition(':')[2] or 0)
    if device != 'cpu' and (fault := find_gpu_fault([index])):
        raise InputError(
            f'The GPU cannot be used: {fault.cause}.\n{fault.advice}\n'
            'To use the CPU instead, give --device cpu.'
        )
    if device is None:
        return 'cuda' if torch.cuda.is_available() else 'cpu'
    if device != 'cpu' and index >= torch.cuda.device_count():
        raise InputError(f'There is no {device}: torch sees {torch.cuda.device_count()} GPUs.')
    return device


def _onnx_device(device: str) -> str:
    import onnxruntime

    if device == 'cpu' or 'CUDAExecutionProvider' in onnxruntime.get_available_providers():
        return device
    warnings.warn(
        'ONNX models run on the CPU, because this onnxruntime has no CUDA. To use the GPU: '
        'pip uninstall -y onnxruntime && pip install onnxruntime-gpu',
        stacklevel=1,
    )
    return 'cpu'


def _published_model(family: str, size: str, role: str) -> tuple[str, tuple[int, int]]:
    from rtmlib import Body

    entry = getattr(Body, _FAMILIES[family])[SIZES[size]]
    return entry[role], entry[f'{role}_input_size']


def _is_onnx(source: str) -> bool:
    return is_url(source) or source.lower().endswith('.onnx')


def _config_file(source: str, checkpoint: PathLike | None, option: str, stock: str = '') -> Path:
    """Resolve a config's path, or the name of a config that ships with the package `stock`."""
    path = Path(source)
    if stock and not path.exists() and re.fullmatch(r'[\w.-]+', source):
        configs = _require(stock) / '.mim' / 'configs'
        path = min(configs.rglob(f'{source.removesuffix(".py")}.py'), default=path)
    if path.suffix != '.py' or not path.is_file():
        raise InputError(f'{source} is neither a config (.py) nor an ONNX export (.onnx).')
    if checkpoint is None:
        raise InputError(f'{source} is a config, so it needs its weights: give {option}.')
    return path


def _load_pose_model(model: str, checkpoint: PathLike | None, size: str, device: str) -> Any:
    if model not in _FAMILIES and not _is_onnx(model):
        config = _config_file(model, checkpoint, '--checkpoint', stock='mmpose')
        _require('mmpose')
        try:
            mmpose_import.repair()
        except ImportError as error:
            raise InputError(
                f'mmpose does not load ({error}). Try:\n  {_INSTALL["mmpose"]}'
            ) from error
        from ...skeleton.estimation import mmpose_models

        return mmpose_models.load_pose_model(config, str(checkpoint), device)
    if checkpoint is not None:
        raise InputError(f'{checkpoint} needs its mmpose config as --model, not {model}.')
    _require('rtmlib')
    from ...skeleton.estimation import onnx_models

    source, shape = _published_model(model, size, 'pose') if model in _FAMILIES else (model, None)
    return onnx_models.load_pose_model(local_onnx(source), shape, _onnx_device(device))


def _load_detector(
    detector: str | None, checkpoint: PathLike | None, size: str, device: str
) -> Detector:
    if detector is not None and not _is_onnx(detector):
        from ...skeleton.estimation.mmpose_models import MMDetDetector

        config = _config_file(detector, checkpoint, '--detector-checkpoint')
        return MMDetDetector(config, str(checkpoint), device)
    if checkpoint is not None:
        raise InputError(f'{checkpoint} needs its mmdet config as --detector.')
    _require('rtmlib')
    from ...skeleton.estimation.onnx_models import OnnxDetector

    source, shape = (detector, None) if detector else _published_model('rtmpose', size, 'det')
    return OnnxDetector(local_onnx(source), shape, _onnx_device(device))


def load_estimator(
    model: PathLike = 'rtmpose',
    *,
    checkpoint: PathLike | None = None,
    detector: PathLike | None = None,
    detector_checkpoint: PathLike | None = None,
    size: str = 'medium',
    threshold: float = 0.5,
    max_people: int | None = None,
    batch_size: int = 16,
    device: str | None = None,
) -> Estimator:
    """Load a pose estimator, for `estimate_video` or to call on frames. See docs/poses.md.

    Args:
        model: 'rtmpose' or 'rtmo' for a published export, the path or URL of an ONNX export, or
            the path or name of an mmpose config.
        checkpoint: The weights for an mmpose config.
        detector: For a top-down model, an ONNX export of YOLOX or an mmdet config. By default the
            published YOLOX.
        detector_checkpoint: The weights for an mmdet config.
        size: The size of the published models: 'small', 'medium' or 'large'.
        threshold: The score above which a detection counts as a person.
        max_people: How many of each frame's best-scoring people to keep. By default, all.
        batch_size: How many frames, or crops of people, a model takes at once.
        device: 'cpu', 'cuda' or 'cuda:N'. By default a GPU if there is one.

    Raises:
        InputError: A library, file or setting is missing or wrong.
    """
    if size not in SIZES:
        raise InputError(f'The size must be one of {", ".join(SIZES)}, not {size!r}.')
    if not 0 < threshold < 1:
        raise InputError(f'The threshold must be between 0 and 1, not {threshold}.')
    for name, count in (('batch size', batch_size), ('number of people', max_people)):
        if count is not None and count < 1:
            raise InputError(f'The {name} must be at least 1, not {count}.')
    device = checked_device(device)
    loaded = _load_pose_model(os.fspath(model), checkpoint, size, device)
    if hasattr(loaded, 'poses'):
        source = os.fspath(detector) if detector else None
        person_detector = _load_detector(source, detector_checkpoint, size, device)
        loaded = TopDown(person_detector, loaded, batch_size=batch_size, max_people=max_people)
    elif detector or detector_checkpoint:
        raise InputError(f'{model} is a one-stage model, which takes no detector.')
    return Estimator(loaded, threshold, max_people, batch_size)
