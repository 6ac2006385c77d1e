import operator
import os
import time
from functools import partial

import pytest

from benchmarks.gpu import workers
from benchmarks.gpu.__main__ import plan
from benchmarks.gpu.config_rows import Training
from benchmarks.gpu.layer_rows import Verdict, judge_layer
from benchmarks.gpu.report import report
from benchmarks.gpu.setting import TINY, Setting
from msrf_mmaction.ops.definition import convolve_per_scale
from msrf_mmaction.ops.gpu import convolution


def test_the_benchmark_notices_a_wrong_kernel(monkeypatch):
    interpreter = pytest.importorskip('benchmarks.gpu.interpreter')
    monkeypatch.setattr(
        convolution, 'convolve', lambda *operands: 1.001 * convolve_per_scale(*operands)
    )
    with interpreter.host_clock():
        verdict = judge_layer('tiny', 'fp32', 'learned', TINY)
    assert not verdict.is_verified
    assert verdict.error == pytest.approx(1e-3, rel=0.01)


@pytest.mark.slow
def test_a_row_that_fails_dies_or_hangs_loses_no_other():
    jobs = [partial(operator.truediv, 1, 0), partial(os._exit, 1), partial(abs, -2)]
    failed, died, done = workers.run_in_turn(jobs, 300, time.monotonic() + 600)
    assert (failed.reason, died.reason, done) == (
        'failed with ZeroDivisionError',
        'its process died',
        2,
    )
    (hung,) = workers.run_together([partial(time.sleep, 600)], 1, time.monotonic() + 0.1)
    assert hung.reason == workers.OUT_OF_TIME


def test_the_report_judges_each_target():
    setting = Setting()
    plain, searched = plan(setting)
    results = dict.fromkeys(plain | searched, workers.Missing('out of time')) | {
        ('literal', 'training', 24): 0.1,
        ('ours', 'training', 24): 0.04,
        ('ours, one scale', 'training', 24): 0.032,
        ('fast config', 'training', 24): Training(0.03, 0.04),
        ('layer1', 'bf16', 'learned'): Verdict(0.003, True, 1.5, 1.2),
        ('layer2', 'bf16', 'learned'): Verdict(0.003, True, 1.5, 0.9),
        ('layer3', 'bf16', 'learned'): Verdict(0.3, False, 1.5, 1.2),
    }
    text = ' '.join(report(results, setting.layers, 24).split())
    for fact in (
        '= 2.50 target >= 2: met',
        '= 1.25 target <= 1.15: MISSED',
        '600.0 clips a second, waiting for data 25%',
        'bf16 learned layer1 bf16 sum no layer',
        'gave WRONG results',
        'batch 64 out of time',
    ):
        assert fact in text
