"""A model from `msrf export`, loaded to predict as its checkpoint does."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core.errors import InputError, short_message
from ..core.files import PathLike
from .snippet_network import ExportedSnippetNetwork, SnippetNetwork
from .standalone import Network
from .steps import build_steps
from .video_model import Step, VideoModel
from .views import with_views

if TYPE_CHECKING:
    from ..skeleton.estimation.estimator import Estimator


def is_exported(source: PathLike) -> bool:
    return os.fspath(source).lower().endswith('.onnx')


def open_session(model: str | bytes, device: str | None = 'cpu') -> Any:
    """Start onnxruntime on a file or its bytes. With no device, it uses a GPU if it can."""
    import onnxruntime

    has_cuda = 'CUDAExecutionProvider' in onnxruntime.get_available_providers()
    kind, _, index = (device or ('cuda' if has_cuda else 'cpu')).partition(':')
    if kind not in ('cpu', 'cuda') or (kind == 'cuda' and not has_cuda):
        raise InputError(f'This onnxruntime has no {device}. A GPU needs onnxruntime-gpu.')
    cuda = [('CUDAExecutionProvider', {'device_id': index or '0'})] if kind == 'cuda' else []
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    # Threads that spin while they wait would take the cores from video decoding.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    return onnxruntime.InferenceSession(model, options, [*cuda, 'CPUExecutionProvider'])


@dataclass(frozen=True)
class ExportedModel(VideoModel):
    """An ONNX file with its test pipeline and class names, as `load_model` returns it."""

    path: str
    network: Network
    pipeline: Sequence[dict[str, Any]]
    classes: tuple[str, ...]
    has_names: bool
    device: str
    load_estimator: Callable[[str], 'Estimator']
    """Loads the default pose estimator on a device."""

    @cached_property
    def pipeline_steps(self) -> list[Step]:
        return build_steps(self.pipeline)

    @cached_property
    def _default_estimator(self) -> 'Estimator':
        return self.load_estimator(self.device)

    @property
    def is_multi_label(self) -> bool:
        return self.network.metadata.get('multi_label') == 'true'

    @cached_property
    def snippet_network(self) -> SnippetNetwork | None:
        if 'detection' in self.network.metadata:
            return ExportedSnippetNetwork(self)
        if any(step['type'] == 'SnippetSampleFrames' for step in self.pipeline):
            raise InputError(f'{self.path} has a video model as its encoder. Use its checkpoint.')
        return None

    def with_views(self, views: int | str) -> Self:
        return replace(self, pipeline=with_views(self.pipeline, views))

    def open_session(self, graph: bytes) -> Any:
        return open_session(graph, self.device)

    def part(self, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        """Return a session for the part of the graph that lies between these named tensors."""
        try:
            import onnx.utils
        except ImportError as error:
            raise InputError(f'This needs: pip install onnx ({error})') from None
        graph = onnx.load(self.path, format='protobuf', load_external_data=False)
        named = {value.name for value in (*graph.graph.value_info, *graph.graph.output)}
        if missing := [name for name in outputs if name not in named]:
            raise InputError(f'{self.path} has no {missing[0]}. Export its checkpoint again.')
        cut = onnx.utils.Extractor(graph).extract_model(list(inputs), list(outputs))
        onnx.helper.set_model_props(cut, dict(self.network.metadata))
        return self.open_session(cut.SerializeToString())

    @cached_property
    def _network_with_features(self) -> Network:
        inputs = [value.name for value in self.network.session.get_inputs()]
        return Network(self.part(inputs, ['scores', 'features']))

    def check_features(self) -> None:
        _ = self._network_with_features

    def scores(self, prepared: dict[str, Any]) -> np.ndarray:
        return _run(self.network, prepared)[0]

    def scores_and_features(self, prepared: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        scores, features = _run(self._network_with_features, prepared)
        return scores, features


def _run(network: Network, prepared: dict[str, Any]) -> list[np.ndarray]:
    try:
        outputs = network.run(prepared)
    except Exception as error:  # onnxruntime's errors have no common base class
        raise InputError(f'The network failed: {short_message(error)}') from error
    if not np.isfinite(outputs[0]).all():
        raise InputError('The scores are not numbers. Did the training diverge?')
    return outputs


def load_exported(
    path: PathLike, device: str | None, load_estimator: Callable[[str], 'Estimator']
) -> ExportedModel:
    path = os.fspath(path)
    if not os.path.isfile(path):
        raise InputError(f'{path}: there is no such file.')
    try:
        network = Network(open_session(path, device))
    except ImportError as error:
        raise InputError(f'Running {path} needs: pip install onnxruntime ({error})') from None
    except Exception as error:  # onnxruntime's errors have no common base class
        raise InputError(f'Cannot load {path}: {short_message(error).rstrip(".")}.') from error
    try:
        build_steps(network.pipeline)
    except ValueError as error:
        raise InputError(f'Only the checkpoint of {path} can label videos: {error}.') from error
    if device is None:
        device = 'cuda' if 'CUDAExecutionProvider' in network.session.get_providers() else 'cpu'
    has_names = network.classes != tuple(map(str, range(len(network.classes))))
    return ExportedModel(
        path, network, network.pipeline, network.classes, has_names, device, load_estimator
    )
