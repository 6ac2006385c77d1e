"""A model that learnt several labels to a video gives each class its own sigmoid, everywhere."""

import numpy as np
import onnxruntime
import pytest
import torch
from mmaction.registry import MODELS
from mmengine.runner import Runner

from msrf_mmaction.apis.export import export_onnx
from msrf_mmaction.apis.publish import publish
from msrf_mmaction.apis.trained import load_trained
from tests.support import tiny_config

pytestmark = pytest.mark.slow

LOGITS = torch.tensor([3.0, 2.0, 0.0, -1.0, -4.0])
BCE = {'loss_cls': {'type': 'BCELossWithLogits'}}


def save_constant_model(cfg, path):
    """Save a model whose every classifier gives LOGITS for any clip."""
    model = MODELS.build(cfg.model)
    for name, parameter in model.cls_head.named_parameters():
        parameter.data[:] = LOGITS if name.endswith('bias') else 0
    torch.save({'state_dict': model.state_dict(), 'meta': {'cfg': cfg.pretty_text}}, path)
    return path


@pytest.mark.parametrize(
    ('name', 'head', 'expected'),
    [
        ('msrf_demo', BCE, LOGITS.sigmoid()),
        ('two_stream_demo', BCE | {'multi_class': True}, LOGITS.sigmoid()),
    ],
)
def test_predicting_publishing_and_exporting(name, head, expected, figures, tmp_path):
    cfg = tiny_config(figures, tmp_path, name)
    cfg.model.cls_head.update(head)
    checkpoint = save_constant_model(cfg, tmp_path / 'model.pth')
    publish(checkpoint, tmp_path / 'published', name='model')
    for source in (checkpoint, *tmp_path.glob('published/*.pth')):
        trained = load_trained(source)
        video = figures / 'videos/kick/kick_test_000.mp4'
        prepared = trained.prepare(video, figures / 'skeletons.pkl')
        np.testing.assert_allclose(trained.scores(prepared), expected, atol=1e-6)
    assert source != checkpoint

    export_onnx(checkpoint, tmp_path / 'model.onnx')
    session = onnxruntime.InferenceSession(tmp_path / 'model.onnx')
    (scores,) = session.run(None, {'clips': prepared['inputs'].float().numpy()})
    np.testing.assert_allclose(scores.mean(0), expected, atol=1e-5)


def test_testing_scores_the_sigmoids(figures, tmp_path):
    cfg = tiny_config(figures, tmp_path)
    cfg.model.cls_head.update(BCE)
    cfg.load_from = str(save_constant_model(cfg, tmp_path / 'model.pth'))
    runner = Runner.from_cfg(cfg)
    runner.load_or_resume()
    sample, *_ = runner.model.eval().test_step(next(iter(runner.test_dataloader)))
    torch.testing.assert_close(sample.pred_score, LOGITS.sigmoid())
