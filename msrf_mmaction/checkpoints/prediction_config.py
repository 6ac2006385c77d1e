"""Reducing a training config to what prediction needs: the model and the test pipeline."""

from collections.abc import Iterator, Mapping
from typing import Any

from mmengine.config import Config

from ..core.errors import InputError
from .allowed_types import check_allowed

_TRAINING_KEYS = ('init_cfg', 'train_cfg', 'loss_cls', 'blending')
# These hold paths on the training machine.
_PATH_KEYS = ('cache_dir', 'source', 'keypoint_folder')
# The machine that runs a model picks its fast paths, whatever the training machine did.
_FAST_PATH_KEYS = ('fast', 'triton')
_VIDEO_INIT_STEPS = ('VideoInit', 'DecordInit', 'OpenCVInit', 'PyAVInit')


def _datasets(variables: Mapping[str, Any], *subsets: str) -> Iterator[Mapping[str, Any]]:
    """Yield the subsets' datasets, and those that they wrap."""
    for subset in subsets:
        part = variables.get(f'{subset}_dataloader')
        while isinstance(part, Mapping):
            yield part
            joined = part.get('datasets')
            part = joined[0] if isinstance(joined, list) and joined else part.get('dataset')


def _without(value: Any, keys: tuple[str, ...]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_without(item, keys) for item in value)
    if not isinstance(value, Mapping):
        return value
    return {
        key: None if key == 'pretrained' else _without(part, keys)  # some backbones require it
        for key, part in value.items()
        if key not in keys
    }


def _for_local_videos(pipeline: Any) -> list[dict[str, Any]]:
    if not isinstance(pipeline, list | tuple) or not all(
        isinstance(step, Mapping) and 'type' in step for step in pipeline
    ):
        raise InputError('Its test pipeline is not a list of steps.')
    steps: list[dict[str, Any]] = []
    for step in pipeline:
        if step['type'] in _VIDEO_INIT_STEPS:  # their arguments choose a file backend
            steps.append({'type': step['type']})
        elif step['type'] == 'RawFrameDecode':
            steps = [{'type': 'VideoInit'}, *steps, {'type': 'VideoDecode'}]
        else:
            steps.append({key: value for key, value in step.items() if key not in _PATH_KEYS})
    return steps


def prediction_config(variables: Mapping[str, Any], *, trusted: bool) -> Config:
    """Return `model` and `test_pipeline`, free of paths and of anything that only training uses.

    Args:
        trusted: The user gave the config as a file. Otherwise it may name only listed types.
    """
    model = _without(variables.get('model'), _TRAINING_KEYS + (() if trusted else _FAST_PATH_KEYS))
    if not isinstance(model, dict) or not isinstance(model.get('cls_head'), dict):
        raise InputError('Its config has no model with a cls_head.')
    loss = variables['model']['cls_head'].get('loss_cls')
    if isinstance(loss, Mapping) and str(loss.get('type')).endswith('BCELossWithLogits'):
        model['cls_head']['multi_class'] = True  # the removed loss implied this
    # Prefer the loader's pipeline, as `msrf test` does: --cfg-options may have changed only that.
    pipelines = [dataset.get('pipeline') for dataset in _datasets(variables, 'test', 'val')]
    pipeline = next(filter(None, [*pipelines, variables.get('test_pipeline')]), None)
    if pipeline is None:
        raise InputError('Its config has neither a test_dataloader nor a test_pipeline.')
    steps = _for_local_videos(pipeline)
    if not trusted:
        check_allowed(model, steps)
    return Config({'default_scope': 'mmaction', 'model': model, 'test_pipeline': steps})


def class_names_in(variables: Mapping[str, Any]) -> Any:
    """Return the `metainfo.classes` of the config's datasets, if one has them."""
    for dataset in _datasets(variables, 'train', 'test', 'val'):
        if isinstance(metainfo := dataset.get('metainfo'), Mapping) and metainfo.get('classes'):
            return metainfo['classes']
    return None
