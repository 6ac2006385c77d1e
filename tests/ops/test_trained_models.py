"""How a trained model meets the checks of the fast paths."""

from unittest import mock

import pytest
import torch

from msrf_mmaction import load_trained, predict
from msrf_mmaction.ops.checks import verdicts
from tests.support import ROOT

pytestmark = pytest.mark.slow

STORED = ROOT / 'tests' / 'stored' / '75ee9a4'
CHECKPOINT = STORED / 'full' / 'epoch_12.pth'


def test_a_short_prediction_does_not_wait_for_a_check(unchecked_machine, monkeypatch, caplog):
    monkeypatch.setattr(verdicts, 'run_trial', mock.Mock())
    videos = sorted((STORED / 'videos' / 'kick').iterdir())
    assert all(result.top for result in predict(load_trained(CHECKPOINT, device='cpu'), videos))
    assert not verdicts.run_trial.called
    assert sum('`msrf doctor`' in line for line in caplog.messages) == 1


def test_a_checkpoint_does_not_force_a_path(tmp_path):
    content = torch.load(CHECKPOINT)
    stock, forced = "type='MSRFP3DResNet'", "type='MSRFP3DResNet', fast=False, triton=True"
    assert stock in content['meta']['cfg']
    meta = {'cfg': content['meta']['cfg'].replace(stock, forced)}
    torch.save({'state_dict': content['state_dict'], 'meta': meta}, tmp_path / 'forced.pth')
    assert load_trained(tmp_path / 'forced.pth', device='cpu').model.backbone.fast
