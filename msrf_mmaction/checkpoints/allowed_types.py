"""Limits the types and sizes that a config stored in a checkpoint may use.

mmengine's registries import any dotted `type`, and registered wrappers pass names on to other
libraries. So the allowed types are listed one by one. With the arguments that `prediction_config`
keeps, none of them runs code, imports, downloads or writes files.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from ..core.errors import InputError
from .stored_config import Code

MODEL_TYPES = frozenset(
    {
        *('Recognizer2D', 'Recognizer3D', 'ActionDataPreprocessor', 'ClipPreprocessor', 'TPN'),
        *('MSRFP3DResNet', 'TwoStreamDilated3D', 'Dilated3D', 'TwoStreamHead', 'MotionHead'),
        *('ResNet3d', 'ResNet3dSlowOnly', 'ResNet3dSlowFast', 'resnet3d', 'ResNet3dCSN'),
        *('ResNet2Plus1d', 'C2D', 'C3D', 'X3D', 'ResNet', 'ResNetTSM', 'MobileNetV2'),
        *('MultiScale', 'MobileNetV2TSM', 'TANet'),
        *('I3DHead', 'SlowFastHead', 'TPNHead', 'TSMHead', 'TSNHead', 'X3DHead', 'AvgConsensus'),
        *('Conv', 'Conv2d', 'Conv3d', 'Conv2plus1d', 'BN', 'BN2d', 'BN3d', 'SyncBN', 'GN'),
        *('SnippetRecognizer', 'SnippetBackbone', 'TimmEncoder', 'ZooEncoder', 'StatisticsHead'),
        *('ReLU', 'ReLU6', 'LeakyReLU', 'GELU', 'SiLU', 'Swish'),
    }
)
STEP_TYPES = frozenset(
    {
        *('VideoInit', 'DecordInit', 'OpenCVInit', 'PyAVInit'),
        *('VideoDecode', 'DecordDecode', 'OpenCVDecode', 'PyAVDecode'),
        *('SegmentSampleFrames', 'ShotEntropySampleFrames', 'SampleFrames', 'DenseSampleFrames'),
        *('UniformSample', 'UniformSampleFrames', 'LoadSkeleton', 'RenderSkeleton'),
        *('Resize', 'CenterCrop', 'ThreeCrop', 'TenCrop', 'Flip'),
        *('FormatShape', 'PackActionInputs', 'SnippetSampleFrames', 'PackPoses'),
    }
)
MAX_STEPS = 32
MAX_STEP_NUMBER = 4096  # the side of a frame in pixels, or the frames taken from a video


def _items(value: Any, key: Any = None) -> Iterator[tuple[Any, Any]]:
    """Yield every value at any depth, with its key."""
    yield key, value
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _items(part, name)
    elif isinstance(value, list | tuple) and not isinstance(value, Code):
        for part in value:
            yield from _items(part, key)


def _check_names(part: Any, allowed: frozenset[str]) -> None:
    for key, value in _items(part):
        if isinstance(value, Code):
            raise InputError(f'Line {value.line} of its config is code, not data.')
        is_allowed = isinstance(value, str) and value in allowed
        if (key == '_scope_' and value != 'mmaction') or (key == 'type' and not is_allowed):
            raise InputError(
                f'Its config has {key}={value!r:.80}, which is not known to be free of code.'
            )


def check_allowed(model: Mapping[str, Any], pipeline: list[dict[str, Any]]) -> None:
    """Raise for a type that is not listed, or a size far beyond that of any real pipeline."""
    _check_names(model, MODEL_TYPES)
    _check_names(pipeline, STEP_TYPES)
    if len(pipeline) > MAX_STEPS:
        raise InputError(f'Its pipeline exceeds the limit of {MAX_STEPS} steps.')
    for step in pipeline:
        numbers = [(key, value) for key, value in _items(step) if isinstance(value, int | float)]
        frames = math.prod(
            value for key, value in numbers if key in ('clip_len', 'snippets', 'num_clips')
        )
        if any(MAX_STEP_NUMBER < size < math.inf for size in (frames, *(n for _, n in numbers))):
            raise InputError(
                f'Its {step["type"]} exceeds the limit of {MAX_STEP_NUMBER:,} frames or pixels.'
            )


@contextmanager
def limit_model_size(weights: Mapping[str, Tensor]) -> Iterator[None]:
    """Stop building a model that is far larger than its weights, before memory runs out."""
    # Generous limits: some layers are built twice, and small mismatches are explained later.
    tensors = 4 * len(weights) + 1000
    numbers = 4 * sum(tensor.numel() for tensor in weights.values()) + 10**7

    def count(_module: nn.Module, _name: str, parameter: nn.Parameter) -> None:
        nonlocal tensors, numbers
        tensors, numbers = tensors - 1, numbers - parameter.numel()
        if min(tensors, numbers) < 0:
            raise InputError('Its config describes a far larger model than its weights belong to.')

    with register_module_parameter_registration_hook(count):
        yield
