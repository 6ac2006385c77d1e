"""Tracing an `ExportNetwork` into an ONNX graph."""

import io
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..trained import Trained

OPSET = 17
Inputs = dict[str, Tensor]
"""The graph's `clips`, and its `poses` if it takes any, with a row for each view."""


def model_inputs(trained: Trained, prepared: dict[str, Any]) -> Inputs:
    clips, poses = trained.clips(prepared).float(), prepared['data_samples'].get('poses')
    if poses is None:
        return {'clips': clips}
    return {'clips': clips, 'poses': poses[torch.arange(len(clips)) % len(poses)]}


def as_arrays(inputs: Inputs) -> dict[str, np.ndarray]:
    return {name: values.contiguous().numpy() for name, values in inputs.items()}


def trace(
    network: nn.Module, example: Inputs, outputs: list[str], axes: dict[str, dict[int, str]]
) -> bytes:
    buffer: Any = io.BytesIO()
    # Tracing warns about every Python branch. The check on the exported file finds real problems.
    with warnings.catch_warnings(action='ignore'):
        torch.onnx.export(
            network,
            tuple(example.values()),
            buffer,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return buffer.getvalue()


def to_onnx(network: nn.Module, example: Inputs, clip_axes: dict[int, str]) -> Any:
    """Return a graph with each of the network's named tensors as an output."""
    import onnx

    outputs = network(*example.values())
    axes = {n: {0: 'batch' if n in ('scores', 'features') else 'snippet'} for n in outputs}
    axes |= {name: clip_axes if name == 'clips' else {0: 'batch'} for name in example}
    graph = onnx.load_from_string(trace(network, example, list(outputs), axes))
    for output in graph.graph.output:  # tracing leaves some fixed sizes unknown
        sizes = outputs[output.name].shape
        for dim, size in zip(output.type.tensor_type.shape.dim[1:], sizes[1:], strict=True):
            dim.dim_value = size
    return graph


def with_one_output(graph: Any) -> bytes:
    """Serialise a graph with `scores` as its only output. The others keep their names inside it."""
    parts = graph.graph
    _, *inner = parts.output
    described = {value.name for value in parts.value_info}
    parts.value_info.extend(value for value in inner if value.name not in described)
    del parts.output[1:]
    return graph.SerializeToString()
