"""Exporting a trained model to ONNX, and checking that the file gives the model's scores."""

import io
import json
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmaction.models import Recognizer3D
from mmaction.structures import ActionDataSample
from torch import Tensor, nn

from ...core.atomic import atomic_path
from ...core.errors import InputError, short_message
from ...core.files import PathLike
from ...core.outputs import check_output
from ..demo.demo_set import write_demo_set
from ..publish import refuse_paths
from ..trained import Skeletons, Trained, load_trained
from .network import ExportNetwork, rewrite_in_2d

OPSET = 17
INPUT, OUTPUT = 'clips', 'scores'


class Exported(NamedTuple):
    path: Path
    shape: tuple[int | str, ...]
    """The input's shape, with a name for each dynamic axis."""
    difference: float
    """The largest difference between onnxruntime's scores and PyTorch's."""


def to_onnx(network: nn.Module, example: Tensor, dynamic_axes: dict[int, str]) -> bytes:
    buffer: Any = io.BytesIO()
    # Tracing warns about every Python branch. The check on the exported file finds real problems.
    with warnings.catch_warnings(action='ignore'):
        torch.onnx.export(
            network,
            (example,),
            buffer,
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: dynamic_axes, OUTPUT: {0: 'batch'}},
            opset_version=OPSET,
            dynamo=False,
        )
    return buffer.getvalue()


def _test_views(trained: Trained, video: PathLike | None, skeletons: Skeletons) -> Tensor:
    if video is not None:
        return trained.prepare(video, skeletons)['inputs'].float()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_demo_set(folder, train_per_action=0, test_per_action=1)
        try:
            return _test_views(trained, min(folder.rglob('*.mp4')), folder / 'skeletons.pkl')
        except InputError as error:
            raise InputError(f'Give --video: a generated video did not work. {error}') from None


def _fixes_frame_size(step: dict[str, Any]) -> bool:
    kind = str(step['type'])
    return kind.endswith('Crop') or (kind == 'Resize' and not step.get('keep_ratio', True))


def _metadata(trained: Trained, shape: tuple[int | str, ...], output: str) -> dict[str, str]:
    colours = ['red', 'green', 'blue']
    drawing = [f'skeleton_{colour}' for colour in colours]
    streams = getattr(trained.model.backbone, 'streams', ())
    channels = drawing if shape[1] == 3 and streams == ('skeleton',) else colours + drawing
    return {
        'msrf_format': '1',
        'classes': json.dumps(trained.classes),
        'input_layout': 'NCTHW',
        'input_shape': json.dumps(shape),
        'input_channels': json.dumps(channels[: int(shape[1])]),
        'input_range': '[0, 255]',
        'output': output,
        'test_pipeline': json.dumps(trained.cfg.to_dict()['test_pipeline'], default=repr),
    }


def _pytorch_scores(trained: Trained, clips: Tensor) -> np.ndarray:
    """Return the original PyTorch model's scores, treating each clip as a separate video."""
    return np.stack(
        [trained.scores({'inputs': c[None], 'data_samples': ActionDataSample()}) for c in clips]
    )


def _check_scores(trained: Trained, session: Any, clips: Tensor, probabilities: bool) -> float:
    (actual,) = session.run(None, {INPUT: clips.contiguous().numpy()})
    expected = _pytorch_scores(trained, clips)
    difference = float(np.abs(actual - expected).max())
    # The tolerance is relative, because most of a confident model's scores are close to zero.
    if not np.allclose(actual, expected, rtol=5e-3, atol=1e-6 if probabilities else 1e-3):
        raise InputError(
            f"The export's scores differ from PyTorch's by {difference:.2g} on clips of shape "
            f'{tuple(clips.shape)}, so nothing was written.'
        )
    return difference


def export_onnx(
    source: PathLike,
    out: PathLike = 'model.onnx',
    *,
    video: PathLike | None = None,
    skeletons: Skeletons = None,
    config: PathLike | None = None,
    label_map: PathLike | None = None,
    replace: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Exported:
    """Write an ONNX file with a dynamic batch size and the normalisation inside.

    It is written only if onnxruntime gives PyTorch's scores on `video`, or on a generated one.
    `source`, `config` and `label_map` are as in `load_trained`.
    """
    out = Path(out)
    check_output(out, ['.onnx'])
    if video is None and skeletons is not None:
        raise InputError('--skeletons needs the --video that they belong to.')
    if out.exists() and not replace:
        raise InputError(f'{out} exists. Give another --out, or --replace.')
    try:
        import onnx
        import onnxruntime
    except ImportError as error:
        raise InputError(f'Exporting needs: pip install onnx onnxruntime ({error})') from None

    progress(f'Loading {source}')
    trained = load_trained(source, config=config, device='cpu', label_map=label_map)
    if not isinstance(trained.model, Recognizer3D):
        raise InputError(f'{source} is not a Recognizer3D, the only kind that can be exported.')
    refuse_paths(trained.cfg.test_pipeline, source)
    views = _test_views(trained, video, skeletons)
    example = views[:1]
    _pytorch_scores(trained, example)  # report a diverged model before the slow conversion
    dynamic_axes = {0: 'batch'}
    test_inputs = [example, views[[-1, len(views) // 2]]]
    if not any(map(_fixes_frame_size, trained.cfg.test_pipeline)):
        dynamic_axes |= {3: 'height', 4: 'width'}
        test_inputs.append(example.transpose(3, 4).repeat(1, 1, 1, 1, 2)[..., 1:, 3:])
    shape = tuple(dynamic_axes.get(axis, side) for axis, side in enumerate(example.shape))

    progress('Converting')
    network = ExportNetwork(trained.model)
    try:
        rewrite_in_2d(network, example)
        graph = onnx.load_from_string(to_onnx(network, example, dynamic_axes))
    except RuntimeError as error:
        raise InputError(f'{source} cannot be exported. {short_message(error)}') from error
    graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value = len(trained.classes)
    output = 'probabilities' if network.gives_probabilities else 'logits'
    onnx.helper.set_model_props(graph, _metadata(trained, shape, output))
    content = graph.SerializeToString()

    progress(f'Checking it against PyTorch on {video or "a generated video"}')
    try:
        session = onnxruntime.InferenceSession(content, providers=['CPUExecutionProvider'])
        difference = max(
            _check_scores(trained, session, clips, network.gives_probabilities)
            for clips in test_inputs
        )
    except InputError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base class
        raise InputError(f'The export of {source} does not run. {short_message(error)}') from error
    with atomic_path(out) as partial:
        partial.write_bytes(content)
    return Exported(out, shape, difference)
