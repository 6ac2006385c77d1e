"""Exporting a trained model to ONNX, and checking that the file gives the model's scores."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mmaction.models import Recognizer2D, Recognizer3D
from mmaction.structures import ActionDataSample
from torch import Tensor

from ...core.atomic import atomic_path
from ...core.errors import InputError, short_message
from ...core.files import PathLike
from ...core.outputs import check_output
from ...models.snippets import SnippetRecognizer
from ...runtime import standalone, steps
from ...runtime.exported import open_session
from ...runtime.video_model import Skeletons
from ..demo.demo_set import write_demo_set
from ..publish import refuse_paths
from ..trained import Trained, load_trained
from .detection import detection_metadata
from .graph import Inputs, as_arrays, model_inputs, to_onnx, with_one_output
from .int8_check import Int8Report, Samples
from .network import ExportNetwork, rewrite_in_2d


class Exported(NamedTuple):
    path: Path
    shape: tuple[int | str, ...]
    """The input's shape, with a name for each dynamic axis."""
    difference: float
    """The largest difference between the float32 graph's scores and PyTorch's."""
    script: Path | None
    """The standalone script, unless the test pipeline needs more than NumPy."""
    note: str
    """Why there is no script, or empty."""
    int8: Int8Report | None


def _test_views(trained: Trained, video: PathLike | None, skeletons: Skeletons) -> Inputs:
    if video is not None:
        return model_inputs(trained, trained.prepare(video, skeletons))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_demo_set(folder, train_per_action=0, test_per_action=1)
        try:
            return _test_views(trained, min(folder.rglob('*.mp4')), folder / 'skeletons.pkl')
        except InputError as error:
            raise InputError(f'Give --video: a generated video did not work. {error}') from None


def _fixes_frame_size(step: dict[str, Any]) -> bool:
    kind = str(step['type'])
    stretches = kind == 'Resize' and not step.get('keep_ratio', True)
    return kind.endswith('Crop') or stretches or (kind == 'VideoDecode' and bool(step.get('size')))


def _metadata(
    trained: Trained, network: ExportNetwork, shape: tuple[int | str, ...]
) -> dict[str, str]:
    colours = ['red', 'green', 'blue']
    drawing = [f'skeleton_{colour}' for colour in colours]
    streams = getattr(trained.model.backbone, 'streams', ())
    channels = drawing if shape[1] == 3 and streams == ('skeleton',) else colours + drawing
    return {
        'msrf_format': str(standalone.FORMAT),
        'classes': json.dumps(trained.classes),
        'input_layout': 'NCTHW',
        'input_shape': json.dumps(shape),
        'input_channels': json.dumps(channels[: int(shape[1])]),
        'input_range': '[0, 255]',
        'output': 'probabilities' if network.gives_probabilities else 'logits',
        'after_mean': network.after_mean,
        'multi_label': json.dumps(trained.is_multi_label),
        'test_pipeline': json.dumps(trained.cfg.to_dict()['test_pipeline'], default=repr),
    }


def _pytorch_scores(trained: Trained, views: Inputs) -> np.ndarray:
    """Return the original PyTorch model's scores, treating each view as a separate video."""

    def of_view(clip: Tensor, poses: Tensor | None = None) -> np.ndarray:
        sample = ActionDataSample() if poses is None else ActionDataSample(poses=poses[None])
        inputs = clip.transpose(0, 1) if isinstance(trained.model, Recognizer2D) else clip[None]
        return trained.scores({'inputs': inputs, 'data_samples': sample})

    return np.stack([of_view(*view) for view in zip(*views.values(), strict=True)])


def _check_scores(trained: Trained, network: standalone.Network, views: Inputs) -> float:
    (outputs,) = network.session.run(['scores'], as_arrays(views))
    actual = np.stack([network.final_scores(row) for row in outputs])
    expected = _pytorch_scores(trained, views)
    probabilities = expected.min() >= 0 and expected.max() <= 1
    difference = float(np.abs(actual - expected).max())
    # The tolerance is relative, because most of a confident model's scores are close to zero.
    if not np.allclose(actual, expected, rtol=5e-3, atol=1e-6 if probabilities else 1e-3):
        raise InputError(
            f"The export's scores differ from PyTorch's by {difference:.2g} on clips of shape "
            f'{tuple(views["clips"].shape)}, so nothing was written.'
        )
    return difference


def _why_no_script(pipeline: Sequence[dict[str, Any]]) -> str:
    for build, who in ((steps.build_steps, 'the checkpoint'), (standalone.build_steps, '`msrf`')):
        try:
            build(pipeline)
        except ValueError as error:
            return f'Only {who} can prepare its input from a video: {error}.'
    return ''


def export_onnx(
    source: PathLike,
    out: PathLike = 'model.onnx',
    *,
    video: PathLike | None = None,
    skeletons: Skeletons = None,
    int8: PathLike | Sequence[PathLike] | None = None,
    config: PathLike | None = None,
    label_map: PathLike | None = None,
    replace: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Exported:
    """Write an ONNX file with a dynamic batch size, and beside it a script that runs it.

    It is written only if onnxruntime gives PyTorch's scores on `video`, or on a generated one.
    `source`, `config` and `label_map` are as in `load_trained`.

    Args:
        int8: Videos or folders of them. The file is quantised with them, and written only if it
            is not clearly worse on them. Folders named after the classes give their labels.
    """
    out = Path(out)
    check_output(out, ['.onnx'])
    script = out.with_name(f'{out.stem}_predict.py')
    check_output(script, ['.py'])
    if video is None and int8 is None and skeletons is not None:
        raise InputError('--skeletons needs the --video that they belong to.')
    for path in (out, script):
        if path.exists() and not replace:
            raise InputError(f'{path} exists. Give another --out, or --replace.')
    try:
        import onnx
        import onnxruntime  # noqa: F401
    except ImportError as error:
        raise InputError(f'Exporting needs: pip install onnx onnxruntime ({error})') from None

    progress(f'Loading {source}')
    trained = load_trained(source, config=config, device='cpu', label_map=label_map)
    if not isinstance(trained.model, Recognizer2D | Recognizer3D):
        raise InputError(f'{source} cannot be exported: it is no Recognizer2D or Recognizer3D.')
    if isinstance(trained.model, SnippetRecognizer):
        trained.model.backbone.bf16 = False
    refuse_paths(trained.cfg.test_pipeline, source)
    samples = None if int8 is None else Samples(trained, int8, skeletons)
    video = video or (samples.videos[0] if samples else None)
    views = _test_views(trained, video, skeletons)
    example = {name: values[:1] for name, values in views.items()}
    _pytorch_scores(trained, example)  # report a diverged model before the slow conversion
    clips, dynamic_axes = example['clips'], {0: 'batch'}
    trials = [example, {name: values[[-1, len(values) // 2]] for name, values in views.items()}]
    if not any(map(_fixes_frame_size, trained.cfg.test_pipeline)):
        dynamic_axes |= {3: 'height', 4: 'width'}
        trials.append(example | {'clips': clips.transpose(3, 4).repeat(1, 1, 1, 1, 2)[..., 1:, 3:]})
    shape = tuple(dynamic_axes.get(axis, side) for axis, side in enumerate(clips.shape))

    progress('Converting')
    network = ExportNetwork(trained.model)
    try:
        rewrite_in_2d(network, clips)
        graph = to_onnx(network, example, dynamic_axes)
    except RuntimeError as error:
        raise InputError(f'{source} cannot be exported. {short_message(error)}') from error
    metadata = _metadata(trained, network, shape)
    if network.is_cut:
        metadata['detection'] = detection_metadata(trained.model, example)
    onnx.helper.set_model_props(graph, metadata)

    progress(f'Checking it against PyTorch on {video or "a generated video"}')
    content, report = with_one_output(graph), None
    try:
        exported = standalone.Network(open_session(content))
        difference = max(_check_scores(trained, exported, trial) for trial in trials)
    except InputError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base class
        raise InputError(f'The export of {source} does not run. {short_message(error)}') from error
    if samples:
        from .int8 import quantised

        progress('Calibrating int8')
        graph = quantised(trained.model, samples.for_calibration(), dynamic_axes)
        onnx.helper.set_model_props(graph, metadata)
        content = with_one_output(graph)
        progress(f'Comparing int8 with float32 on {len(samples.videos)} videos')
        report = samples.compare(exported, standalone.Network(open_session(content)))

    note = _why_no_script(exported.pipeline)
    with atomic_path(out) as partial:
        partial.write_bytes(content)
    if not note:
        with atomic_path(script) as partial:
            partial.write_bytes(Path(standalone.__file__).read_bytes())
    return Exported(out, shape, difference, None if note else script, note, report)
