import hashlib
import json
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import yaml
from mmaction.apis import inference_recognizer, init_recognizer
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.runner import Runner

from msrf_mmaction.apis.export import export_onnx
from msrf_mmaction.apis.export import layers as export_layers
from msrf_mmaction.apis.export.network import ExportNetwork, rewrite_in_2d
from msrf_mmaction.apis.publish import publish
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from tests.support import NARROW, randomised, relative_error, tiny_config

pytestmark = pytest.mark.slow

KICK = 'videos/kick/kick_test_000.mp4'
CLASSES = ('raise arms', 'lower/drop', "l'accroupi é", '$5 "up"', 'kick')
NETWORKS = ('msrf_demo', 'two_stream_demo')


def random_model(config):
    model = randomised(MODELS.build(config)).eval()
    for name, values in model.named_parameters():
        if name.endswith('scale_weights'):
            values.data.uniform_(-0.5, 0.5)
    return model


def save_run(cfg, path):
    """What training leaves: private paths in the config and the log, and an optimiser."""
    weights = random_model(cfg.model).state_dict()
    content = {
        'meta': {'cfg': cfg.pretty_text, 'dataset_meta': {'classes': CLASSES, 'root': str(path)}},
        'state_dict': weights,
        'optimizer': {key: value.clone() for key, value in weights.items()},
        'message_hub': {'runtime_info': {'last_ckpt': str(path)}},
    }
    torch.save(content, path)
    return path


@pytest.fixture(scope='module')
def runs(figures, tmp_path_factory):
    folder = tmp_path_factory.mktemp('private_project')
    msrf, two_stream = (tiny_config(figures, folder, name) for name in NETWORKS)
    msrf.model.backbone.pretrained = str(folder / 'start.pth')
    steps = msrf.test_dataloader.dataset.pipeline
    steps[3:3] = [{'type': 'Resize', 'scale': (-1, 40)}, {'type': 'ThreeCrop', 'crop_size': 40}]
    two_stream.test_dataloader.dataset.pipeline[1].cache_dir = str(folder / 'shots')
    return {
        name: save_run(cfg, folder / f'{name}.pth')
        for name, cfg in zip(NETWORKS, (msrf, two_stream), strict=True)
    }


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_nothing_private(*files):
    for file in files:
        for secret in (b'private_project', b'stick figures', b'site-packages', b'pytest-'):
            assert secret not in file.read_bytes(), file


@pytest.mark.parametrize(
    ('name', 'shape'),
    [
        ('msrf_demo', ['batch', 3, 4, 40, 40]),
        ('two_stream_demo', ['batch', 6, 6, 'height', 'width']),
    ],
)
def test_the_onnx_file_scores_raw_pixels_as_the_model_does(name, shape, runs, figures, tmp_path):
    main(['export', str(runs[name])])
    onnx.checker.check_model('model.onnx')
    session = onnxruntime.InferenceSession('model.onnx')
    metadata = session.get_modelmeta().custom_metadata_map
    assert tuple(json.loads(metadata['classes'])) == CLASSES
    assert session.get_inputs()[0].shape == json.loads(metadata['input_shape']) == shape
    assert session.get_outputs()[0].shape == ['batch', 5]
    assert len(json.loads(metadata['input_channels'])) == shape[1]
    assert_nothing_private(tmp_path / 'model.onnx')

    trained = load_trained(runs[name])
    prepared = trained.prepare(figures / KICK, figures / 'skeletons.pkl')
    (scores,) = session.run(None, {'clips': prepared['inputs'].float().numpy()})
    np.testing.assert_allclose(scores.mean(0), trained.scores(prepared), rtol=1e-3, atol=1e-7)


def test_a_real_clip_checks_the_export(runs, real_data):
    exported = export_onnx(runs['msrf_demo'], video=min(real_data.rglob('v_*.avi')))
    assert exported.difference < 1e-5


def test_a_wrong_export_is_not_written(runs, tmp_path, monkeypatch):
    fold = export_layers.folded_kernel

    def one_scale(layer):
        kernel = fold(layer)
        return kernel._replace(shares={1: kernel.shares[1]})

    monkeypatch.setattr(export_layers, 'folded_kernel', one_scale)
    with pytest.raises(InputError, match="differ from PyTorch's"):
        export_onnx(runs['msrf_demo'])
    assert not list(tmp_path.iterdir())


def test_export_names_what_is_wrong(runs, tmp_path, monkeypatch):
    (tmp_path / 'mine.onnx').write_text('mine')
    for options, cause in [
        (['--out', 'mine.onnx'], 'exists'),
        (['--out', str(runs['msrf_demo']), '--replace'], 'ends in .onnx'),
        (['--video', 'mine.onnx'], 'mine.onnx'),
        (['--skeletons', 'poses.pkl'], 'needs the --video'),
    ]:
        with pytest.raises(SystemExit, match=cause):
            main(['export', str(runs['msrf_demo']), *options])
    assert [path.read_text() for path in tmp_path.iterdir()] == ['mine']
    monkeypatch.setitem(sys.modules, 'onnxruntime', None)
    with pytest.raises(InputError, match='pip install onnx onnxruntime'):
        export_onnx(runs['msrf_demo'])


@pytest.mark.parametrize(
    ('name', 'backbone'),
    [
        ('msrf_k400', {**NARROW, 'fusion': 'sum', 'dilations': (1, 1, 2, 1)}),
        ('msrf_k400', {**NARROW, 'depth': 18, 'temporal_strides': (1, 2, 1, 1)}),
        ('msrf_k400', {**NARROW, 'norm_cfg': {'type': 'GN', 'num_groups': 2}}),
        ('msrf_k400', {**NARROW, 'non_local': (0, 1, 0, 0), 'out_indices': (2, 3)}),
        ('i3d_k400', {**NARROW, 'inflate': (1, 0, 1, 1), 'inflate_style': '3x3x3'}),
        ('two_stream_ucf101', {'widths': (4, 8, 4, 4, 8, 8, 8), 'dilations': 2}),
        ('msrf_two_stream_ucf101', {'rgb': {'type': 'MSRFP3DResNet', **NARROW}}),
    ],
)
def test_a_backbone_in_2d_computes_the_same(name, backbone):
    config = Config.fromfile(find_config(name)).model
    config.backbone.update(backbone)
    network = ExportNetwork(random_model(config))
    clips = torch.randn(2, len(config.data_preprocessor.mean), 9, 33, 38)
    expected = network.model.backbone(clips)
    rewrite_in_2d(network, clips[:1])
    if not {'norm_cfg', 'non_local'} & backbone.keys():
        assert not any(isinstance(part, torch.nn.Conv3d) for part in network.modules())
    for actual, wanted in zip(network.model.backbone(clips), expected, strict=True):
        assert relative_error(actual, wanted) < 1e-4


@pytest.mark.parametrize('name', NETWORKS)
def test_a_published_checkpoint_is_small_anonymous_and_the_same(name, runs, figures, tmp_path):
    main(['publish', str(runs[name]), '--name', 'dance'])
    folder = tmp_path / 'published'
    (entry,) = yaml.safe_load((folder / 'model-index.yml').read_text())['Models']
    path = folder / entry['Weights']
    assert path.name == f'dance_sha256-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}.pth'
    assert path.stat().st_size < 0.6 * runs[name].stat().st_size
    assert len(list(folder.iterdir())) == 3
    assert_nothing_private(*folder.iterdir())
    content = torch.load(path, weights_only=True)
    assert content.keys() == {'meta', 'state_dict'}
    assert content['meta'] == {
        'cfg': (folder / entry['Config']).read_text(),
        'dataset_meta': {'classes': CLASSES},
    }

    before, after = load_trained(runs[name]), load_trained('dance')
    assert after.classes == CLASSES
    scores = [
        t.scores(t.prepare(figures / KICK, figures / 'skeletons.pkl')) for t in (before, after)
    ]
    np.testing.assert_array_equal(*scores)

    stock = init_recognizer(folder / entry['Config'], str(path), device='cpu')
    runner = Runner.from_cfg(tiny_config(figures, tmp_path / 'run', name, load_from=str(path)))
    runner.load_or_resume()
    for model in (stock, runner.model):
        torch.testing.assert_close(dict(model.state_dict()), content['state_dict'], rtol=0, atol=0)
    if name == 'msrf_demo':
        result = inference_recognizer(stock, str(figures / KICK))
        np.testing.assert_allclose(result.pred_score, scores[0], atol=1e-6)


def test_publishing_keeps_what_the_index_holds(runs, tmp_path):
    index = tmp_path / 'model-index.yml'
    index.write_text('Models:\n- Name: mine  # by hand\n')
    first = publish(runs['msrf_demo'], '.', name='dance')
    text = index.read_text()
    assert text.startswith('Models:\n- Name: mine  # by hand\n- Name: dance')
    assert publish(first.checkpoint, '.', name='dance') == first
    with pytest.raises(InputError, match='lists other weights as dance'):
        publish(runs['two_stream_demo'], '.', name='dance')
    assert (index.read_text(), len(list(tmp_path.iterdir()))) == (text, 3)

    second = publish(runs['two_stream_demo'], '.', name='dance', replace=True, url='hf://a/b/')
    mine, dance = yaml.safe_load(index.read_text())['Models']
    assert (mine, dance['Weights']) == ({'Name': 'mine'}, f'hf://a/b/{second.checkpoint.name}')
    assert first.checkpoint.exists()
    assert (tmp_path / 'model-index.yml.bak').read_text() == text


def test_publish_names_what_is_wrong(runs, figures, tmp_path):
    (tmp_path / 'model-index.yml').write_text('- a list')
    cfg = tiny_config(figures, tmp_path)
    cfg.test_dataloader.dataset.pipeline[-1].meta_keys = ['/home/me/keys']
    for options, cause in [
        ({'name': '../up'}, '--name must be'),
        ({'url': 'https://me:password@127.0.0.1/models'}, 'no password'),
        ({'out': '.'}, 'is not a model index'),
        ({'out': 'model-index.yml'}, 'not a writable folder'),
        ({'config': cfg}, 'a path that would become public'),
    ]:
        with pytest.raises(InputError, match=cause):
            publish(runs['msrf_demo'], **options)
    assert [path.name for path in tmp_path.iterdir()] == ['model-index.yml']
