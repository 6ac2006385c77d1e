"""Quantising the backbone of an export to 8-bit integers, with onnxruntime's tools."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import onnx
from onnxruntime import quantization
from torch import nn

from ...models.snippets import SnippetRecognizer
from ...upstream.patching import replaced
from .graph import Inputs, as_arrays, to_onnx
from .network import ExportNetwork, rewrite_for_int8


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, views: Iterable[Inputs]) -> None:
        self._views = map(as_arrays, views)

    def get_next(self) -> Any:
        return next(self._views, None)


def _name_weights_directly(graph: Any) -> None:
    """torch passes equal weights through `Identity`, where the quantiser takes them for inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    originals: dict[str, str] = {}
    for node in list(graph.node):
        node.input[:] = [originals.get(name, name) for name in node.input]
        if node.op_type == 'Identity' and node.input[0] in weights:
            originals[node.output[0]] = node.input[0]
            graph.node.remove(node)


def quantised(model: Any, views: Iterator[Inputs], clip_axes: dict[int, str]) -> Any:
    """Return an int8 graph. The head and the small recipe's optical flow stay in float32.

    Convolutions get the ranges that their values have on `views`. A transformer's few huge values
    would waste a fixed range, so its linear layers measure the range of each input as they run.
    """
    example, network = next(views), ExportNetwork(model)
    is_snippet = isinstance(model, SnippetRecognizer)
    is_transformer = any(isinstance(layer, nn.Linear) for layer in model.backbone.modules())
    if not is_transformer:
        rewrite_for_int8(network)
    graph = to_onnx(network, example, clip_axes)
    _name_weights_directly(graph.graph)
    scope = '/encoder/' if is_snippet else '/backbone/'
    options = {
        'per_channel': True,
        'nodes_to_quantize': [node.name for node in graph.graph.node if scope in node.name],
    }
    # The quantiser logs advice to the root logger that does not apply here.
    with tempfile.TemporaryDirectory() as scratch, replaced(logging.root, 'disabled', True):
        path = Path(scratch, 'int8.onnx')
        if is_transformer:
            quantization.quantize_dynamic(graph, path, ['MatMul'], **options)
        else:
            quantization.quantize_static(
                graph,
                path,
                _Calibration(chain([example], views)),
                op_types_to_quantize=['Conv', 'Add', 'Relu', 'MaxPool'],
                activation_type=quantization.QuantType.QUInt8,
                **options,
            )
        return onnx.load(path)
