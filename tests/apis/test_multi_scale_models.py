"""A model with a `MultiScale` backbone goes through each command that takes a trained model."""

import numpy as np
import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from msrf_mmaction.apis.explain import explain
from msrf_mmaction.apis.explain.scales import scale_weights
from msrf_mmaction.apis.export import export_onnx
from msrf_mmaction.apis.predict import predict
from msrf_mmaction.apis.publish import publish
from msrf_mmaction.apis.trained import load_trained
from tests.models.test_multi_scale import FAMILIES
from tests.support import randomised

pytestmark = pytest.mark.slow

HEADS = {
    'ResNetTSM': {'type': 'TSMHead', 'in_channels': 512, 'num_segments': 4},
    'ResNet3dSlowFast': {'type': 'SlowFastHead', 'in_channels': 576},
    'X3D': {'type': 'X3DHead', 'in_channels': 128},
}


def save_model(path, base, head):
    settings, shape = FAMILIES[base]
    is_2d = len(shape) == 4
    layout = 'NCHW' if is_2d else 'NCTHW'
    preprocessor = {'mean': [128] * 3, 'std': [64] * 3, 'format_shape': layout}
    model = {
        'type': 'Recognizer2D' if is_2d else 'Recognizer3D',
        'backbone': {'type': 'MultiScale', 'base': base, **settings},
        'cls_head': {'num_classes': 5, 'average_clips': 'prob', **head},
        'data_preprocessor': {'type': 'ActionDataPreprocessor', **preprocessor},
    }
    frames = {'clip_len': 1, 'num_clips': 4} if is_2d else {'clip_len': 8, 'num_clips': 2}
    pipeline = [
        {'type': 'DecordInit'},
        {'type': 'SampleFrames', 'test_mode': True, **frames},
        {'type': 'DecordDecode'},
        {'type': 'Resize', 'scale': (-1, 64)},
        {'type': 'CenterCrop', 'crop_size': 64},
        {'type': 'FormatShape', 'input_format': layout},
        {'type': 'PackActionInputs'},
    ]
    init_default_scope('mmaction')
    weights = randomised(MODELS.build(model)).state_dict()
    for key, values in weights.items():
        if key.endswith('scale_weights'):
            values.uniform_(-0.5, 0.5)
    text = Config({'model': model, 'test_pipeline': pipeline}).pretty_text
    torch.save({'state_dict': weights, 'meta': {'cfg': text}}, path)
    return sum(key.endswith('scale_weights') for key in weights)


@pytest.mark.parametrize('base', HEADS)
def test_predict_explain_export_and_publish(base, figures, tmp_path):
    path, video = tmp_path / 'model.pth', figures / 'videos/kick/kick_test_000.mp4'
    layers = save_model(path, base, HEADS[base])
    trained = load_trained(path, device='cpu')
    (prediction,) = predict(trained, video)
    assert prediction.scores.sum() == pytest.approx(1)

    explanation, *_ = explain(trained, video)
    assert explanation.heat.shape[1:] == (64, 64)
    assert explanation.score == pytest.approx(prediction.score, abs=1e-5)
    assert len(scale_weights(trained.model).layers) == layers

    # The export compares onnxruntime's scores with PyTorch's.
    assert export_onnx(path, tmp_path / 'model.onnx', video=video).difference < 1e-4

    published = load_trained(publish(path, tmp_path / 'published').checkpoint, device='cpu')
    (again,) = predict(published, video)
    np.testing.assert_allclose(again.scores, prediction.scores, atol=1e-6)
