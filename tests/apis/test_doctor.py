import sys

import pytest
import torch

from msrf_mmaction.cli.main import main
from msrf_mmaction.core import installation
from msrf_mmaction.ops.checks import verdicts
from msrf_mmaction.ops.checks.process import Verdict
from msrf_mmaction.upstream.patching import PATCHES
from tests.support import ROOT, run


@pytest.mark.slow
def test_a_sound_installation(capsys):
    main(['doctor'])
    report = capsys.readouterr().out
    for fact in (
        torch.__version__.partition('+')[0],
        'fp32: used; within',
        'bf16: used; within',
        *PATCHES,
        'SpeedHook',
        'hf://',
    ):
        assert fact in report
    assert 'FAULT' not in report


@pytest.mark.slow
def test_each_fault_gets_advice_and_the_rest_is_still_checked(capsys, monkeypatch):
    version = installation.metadata.version

    def with_old_numba_and_no_onnx(name):
        return '0.50' if name == 'numba' else version('absent' if name == 'onnx' else name)

    monkeypatch.setattr(installation.metadata, 'version', with_old_numba_and_no_onnx)
    monkeypatch.setitem(sys.modules, 'onnx', None)
    monkeypatch.setattr(verdicts, 'reach_verdict', lambda check: Verdict(False, 'it crashed'))
    monkeypatch.setattr('msrf_mmaction.video.writer._CODEC_BY_SUFFIX', {'.mp4': 'absent'})
    with pytest.raises(SystemExit, match=r'Versions \(numba\), Video'):
        main(['doctor'])
    report = capsys.readouterr().out
    for advice in (
        "pip install 'numba>=",
        "pip install 'onnx'",
        'fp32: not used, because it crashed',
        'Runner.train',
    ):
        assert advice in report


@pytest.mark.slow
def test_it_reports_when_the_package_itself_cannot_load(tmp_path):
    (tmp_path / 'cv2.py').write_text("raise ImportError('libGL.so.1: cannot open')")
    (tmp_path / 'torch.py').write_text("raise OSError('libcudnn.so: cannot open')")
    command = sys.executable, '-m', 'msrf_mmaction', 'doctor'
    report = run(*command, succeeds=False, PYTHONPATH=f'{tmp_path}:{ROOT}')
    for fact in ('libGL', 'libcudnn', "--force-reinstall --no-deps 'torch==", 'python-headless'):
        assert fact in report
    assert 'Traceback' not in report
