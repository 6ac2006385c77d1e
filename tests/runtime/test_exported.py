"""An export gives its checkpoint's results: in `msrf`, without torch, and in its own script."""

import json
import re
import shutil
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config

from msrf_mmaction import detect, explain, export_onnx, load_model, predict, publish
from msrf_mmaction.apis.demo.stick_figures import ACTIONS
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli.main import COMMANDS, main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.host import runs_as_command
from msrf_mmaction.skeleton.files import read_pickle
from msrf_mmaction.video import VideoReader
from tests.apis.poses.scenes import save
from tests.support import ROOT, randomised, run, run_python

pytestmark = pytest.mark.slow

KICK = 'videos/kick/kick_test_000.mp4'
SMALL_RECIPES = ('dinov2_small', 'dinov2_recordings_two_stream')
SEGMENTS = {'type': 'SampleFrames', 'clip_len': 1, 'num_clips': 4, 'twice_sample': True}
THREE_CROPS = [{'type': 'Resize', 'scale': (-1, 40)}, {'type': 'ThreeCrop', 'crop_size': 40}]


def tsn_config():
    backbone = {'type': 'MultiScale', 'base': 'ResNet', 'depth': 18, 'scales': (1, 2)}
    backbone |= {'num_stages': 1, 'out_indices': (0,), 'strides': (1,), 'dilations': (1,)}
    head = {'type': 'TSNHead', 'in_channels': 64}
    normalise = {'mean': [120] * 3, 'std': [60] * 3, 'format_shape': 'NCHW'}
    model = {
        'type': 'Recognizer2D',
        'backbone': backbone,
        'cls_head': head | {'num_classes': 5, 'average_clips': 'prob'},
        'data_preprocessor': {'type': 'ActionDataPreprocessor', **normalise},
    }
    steps = [{'type': 'VideoInit'}, SEGMENTS | {'test_mode': True}, {'type': 'VideoDecode'}]
    steps += [*THREE_CROPS, {'type': 'FormatShape', 'input_format': 'NCHW'}]
    return Config({'model': model, 'test_pipeline': [*steps, {'type': 'PackActionInputs'}]})


def config_of(name):
    if name == 'tsn':
        return tsn_config()
    cfg = Config.fromfile(find_config(name))
    steps = cfg.test_dataloader.dataset.pipeline
    if name.startswith('dinov2'):
        cfg.model.backbone.update(bf16=False)
        cfg.model.backbone.encoder.update(name='test_vit', pretrained=None, size=(64, 48))
        cfg.model.cls_head.num_classes = 5
        for step in steps:
            step.update({key: (64, 48) for key in ('size', 'scale') if key in step})
    elif name == 'two_stream_demo':
        steps.insert(-2, {'type': 'TenCrop', 'crop_size': 40})
    return cfg


@pytest.fixture(scope='module')
def pair(tmp_path_factory):
    """Gives a name's checkpoint and its export, and makes each only once."""
    folder = tmp_path_factory.mktemp('exports')

    def files(name):
        checkpoint, exported = folder / f'{name}.pth', folder / f'{name}.onnx'
        if not exported.exists():
            torch.manual_seed(0)
            cfg = config_of(name)
            model = randomised(MODELS.build(cfg.model))
            for key, values in model.named_parameters():
                if key.endswith('scale_weights'):
                    values.data.uniform_(0.2, 0.8)
            meta = {'cfg': cfg.pretty_text, 'dataset_meta': {'classes': ACTIONS}}
            torch.save({'state_dict': model.state_dict(), 'meta': meta}, checkpoint)
            export_onnx(checkpoint, exported)
        return checkpoint, exported

    return files


@pytest.mark.parametrize('name', [*SMALL_RECIPES, 'two_stream_demo', 'tsn'])
def test_an_export_predicts_as_its_checkpoint(name, pair, figures):
    models = [load_model(path) for path in pair(name)]
    for options in ({}, {'views': 1, 'features': True}, {'window': 0.7, 'stride': 5}):
        expected, actual = (
            list(predict(model, figures / KICK, skeletons=figures / 'skeletons.pkl', **options))
            for model in models
        )
        for ours, theirs in zip(actual, expected, strict=True):
            assert (ours.label, ours.span) == (theirs.label, theirs.span)
            np.testing.assert_allclose(ours.scores, theirs.scores, atol=5e-4)
            if 'features' in options:
                assert theirs.features.shape == ours.features.shape
                error = np.linalg.norm(ours.features - theirs.features)
                assert error < 0.01 * np.linalg.norm(theirs.features)


@pytest.mark.parametrize('name', [*SMALL_RECIPES, 'tsn'])
def test_every_kind_is_explained_and_published(name, pair, figures, tmp_path):
    trained, poses = load_model(pair(name)[0]), figures / 'skeletons.pkl'
    (found,) = explain(trained, figures / KICK, skeletons=poses)
    assert found.heat.shape == found.frames.shape[:3]
    assert len(found.frame_numbers) == len(found.heat)
    assert (found.heat.min(), found.heat.max()) == (0, 1)
    published = load_model(publish(pair(name)[0], tmp_path).checkpoint)
    assert published.scores(published.prepare(figures / KICK, poses)).max() == found.score


@pytest.mark.parametrize('name', [*SMALL_RECIPES, 'tsn'])
def test_an_export_detects_as_its_checkpoint(name, pair, figures, tmp_path):
    clip = list(VideoReader(figures / KICK).frames())
    videos = [figures / KICK]  # shorter than a window
    if 'two_stream' not in name:
        videos.append(save(tmp_path / 'long.mkv', np.array(clip * 2)))
    options = {'threshold': 0.01, 'min_duration': 0, 'skeletons': figures / 'skeletons.pkl'}
    expected, actual = (list(detect(load_model(path), videos, **options)) for path in pair(name))
    assert expected
    assert [event[:4] for event in actual] == [event[:4] for event in expected]
    assert [e.score for e in actual] == pytest.approx([e.score for e in expected], abs=5e-4)


def imported_by(*words):
    output = run(sys.executable, '-X', 'importtime', '-m', 'msrf_mmaction', *words)
    lines = output.splitlines()
    modules = {line.rpartition('|')[2].strip() for line in lines if 'import time:' in line}
    return modules, re.findall(r'{.*}', output)


@pytest.mark.parametrize('command', ['predict', 'detect'])
def test_an_export_runs_without_torch(command, pair, figures):
    options = ['--threshold', 0.01, '--min-duration', 0] if command == 'detect' else []
    words = pair('dinov2_recordings_two_stream')[1], figures / KICK, '--json', *options
    modules, lines = imported_by(command, *words, '--skeletons', figures / 'skeletons.pkl')
    assert 'onnxruntime' in modules
    assert not modules & {'torch', 'mmaction', 'mmengine', 'mmcv'}
    assert json.loads(lines[0])['label'] in ACTIONS


def test_help_needs_no_torch():
    script = """
        import contextlib, sys
        sys.orig_argv, commands, sys.argv = ['python', 'msrf'], sys.argv[1:], ['msrf']
        from msrf_mmaction.cli.main import main
        for command in ['', *commands]:
            with contextlib.suppress(SystemExit):
                main([*command.split(), '--help'])
            assert 'torch' not in sys.modules, command
    """
    run_python(script, *COMMANDS)


def test_a_worker_that_the_command_spawns_loads_the_host(monkeypatch):
    monkeypatch.setattr(sys, 'argv', ['/bin/msrf', 'train', 'config.py'])
    monkeypatch.setattr(sys, 'orig_argv', ['python', *sys.argv])
    assert runs_as_command()
    monkeypatch.setattr(sys, 'orig_argv', ['python', '-c', 'spawn()', '--multiprocessing-fork'])
    assert not runs_as_command()


@pytest.fixture(scope='module')
def bare_python(tmp_path_factory):
    """A new environment that holds only NumPy, PyAV and onnxruntime."""
    folder = tmp_path_factory.mktemp('bare')
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob('lib/python*/site-packages')
    for name in ('numpy', 'av', 'onnxruntime'):
        home = Path(find_spec(name).origin).parent
        for part in filter(Path.exists, (home, home.with_suffix('.libs'))):
            (packages / part.name).symlink_to(part)
    return folder / 'bin/python'


@pytest.mark.parametrize('name', [*SMALL_RECIPES, 'tsn'])
def test_the_script_needs_only_three_packages(name, pair, figures, bare_python, tmp_path):
    checkpoint, exported = pair(name)
    entries = read_pickle(figures / 'skeletons.pkl')['annotations']
    entry = next(entry for entry in entries if entry['frame_dir'] in KICK)
    poses = np.concatenate([entry['keypoint'], entry['keypoint_score'][..., None]], -1)
    np.save(tmp_path / 'poses.npy', poses)
    script = exported.with_name(f'{name}_predict.py')
    output = run(bare_python, '-I', script, figures / KICK, '--poses', 'poses.npy', cwd=tmp_path)
    (expected,) = predict(
        load_model(checkpoint), figures / KICK, skeletons=figures / 'skeletons.pkl'
    )
    scores = json.loads(output.splitlines()[-1])['scores']
    assert scores == pytest.approx(dict(zip(ACTIONS, expected.scores, strict=True)), abs=5e-4)


@pytest.mark.parametrize(
    ('name', 'operator'), [('dinov2_small', 'MatMulInteger'), ('msrf_demo', 'QuantizeLinear')]
)
def test_int8_is_smaller_and_close(name, operator, pair, figures, tmp_path):
    checkpoint, float32 = pair(name)
    exported = export_onnx(checkpoint, tmp_path / 'int8.onnx', int8=figures / 'videos')
    assert operator in {node.op_type for node in onnx.load(exported.path).graph.node}
    assert exported.path.stat().st_size < float32.stat().st_size
    assert exported.int8.videos == 15
    assert exported.int8.accuracy is not None
    (before,), (after,) = (
        predict(load_model(path), figures / KICK, features=True)
        for path in (float32, exported.path)
    )
    np.testing.assert_allclose(after.scores, before.scores, atol=0.02)
    assert list(detect(load_model(exported.path), figures / KICK, threshold=0.01, min_duration=0))


def test_a_clearly_worse_int8_file_is_not_written(pair, figures, tmp_path):
    content = torch.load(pair('tsn')[0])
    weights = content['state_dict']
    # One huge channel, which nothing reads, leaves no precision for the others.
    weights['backbone.conv1.bn.bias'][0] = 1e5
    for key in ('0.conv1.conv', '1.conv1.conv'):
        weights[f'backbone.layer1.{key}.weight'][:, 0] = 0
    weights['cls_head.fc_cls.weight'].normal_(std=0.3)[:, 0] = 0
    torch.save(content, tmp_path / 'spiky.pth')
    with pytest.raises(InputError, match='clearly worse'):
        export_onnx(tmp_path / 'spiky.pth', tmp_path / 'int8.onnx', int8=figures / 'videos')
    assert [path.name for path in tmp_path.iterdir()] == ['spiky.pth']


def test_features_of_a_folder_of_frames_and_of_a_long_video(pair, figures, tmp_path, capsys):
    frames = list(VideoReader(figures / KICK).frames())
    (tmp_path / 'frames').mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f'frames/{number}.png'), frame[..., ::-1])
    long = save(tmp_path / 'long.mkv', np.zeros((400, 16, 16, 3), np.uint8))
    videos = [str(path) for path in (figures / KICK, tmp_path / 'frames', long)]
    main(['predict', str(pair('tsn')[1]), *videos, '--features', f'{tmp_path}/features.npz'])
    assert 'long.mkv lasts 40 s' in capsys.readouterr().err
    saved = np.load(tmp_path / 'features.npz')
    assert (saved['video'].tolist(), saved['features'].shape) == (videos, (3, 64))
    np.testing.assert_array_equal(saved['features'][0], saved['features'][1])


def test_a_file_that_cannot_run_is_named(tmp_path):
    (tmp_path / 'text.onnx').write_text('no model')
    graph = onnx.load(shutil.copy(ROOT / 'tests/stored/75ee9a4/model.onnx', tmp_path / 'old.onnx'))
    graph.metadata_props[0].value = '99'
    onnx.save(graph, tmp_path / 'newer.onnx')
    for name, cause in [('text', 'Cannot load'), ('gone', 'no such'), ('newer', 'newer version')]:
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / f'{name}.onnx')
    with pytest.raises(InputError, match='has no features'):
        predict(load_model(tmp_path / 'old.onnx'), 'any.mp4', features=True)
