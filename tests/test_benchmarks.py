"""The benchmark's baselines and helpers. Nothing here is timed."""

import sys

import numpy as np
import pytest
from mmaction.apis import inference_recognizer, init_recognizer

from benchmarks.__main__ import measure, real_videos
from benchmarks.stock import random_checkpoint, stock_config
from tests.support import tiny_config


@pytest.mark.slow
def test_the_stock_peer_computes_what_our_config_does(figures, tmp_path):
    ours = tiny_config(figures, tmp_path, **{'model.cls_head.average_clips': 'score'})
    checkpoint = str(random_checkpoint(ours, tmp_path / 'model.pth'))
    stock = stock_config(ours)
    assert [step.type for step in stock.train_dataloader.dataset.pipeline[:3:2]] == [
        'DecordInit',
        'DecordDecode',
    ]
    models = [init_recognizer(cfg, checkpoint, 'cpu') for cfg in (ours, stock)]
    assert not any(type(part).__module__.startswith('msrf_') for part in models[1].modules())
    video = real_videos(figures)[figures.name][0]
    actual, expected = (inference_recognizer(model, video).pred_score for model in models)
    np.testing.assert_allclose(actual, expected, atol=0.02 * expected.abs().max().item())


def test_rows_that_cannot_run_say_why(figures, monkeypatch):
    (skipped,) = measure('epoch', {})
    assert '--data' in skipped.reason
    monkeypatch.setitem(sys.modules, 'scenedetect', None)
    (skipped,) = measure('shots', real_videos(figures))
    assert skipped.reason == 'pip install scenedetect'
