"""Each test runs under Triton's interpreter, and again on a card if there is one."""

import pytest
import torch

from benchmarks.gpu.layers import using
from msrf_mmaction.ops import dispatch
from msrf_mmaction.ops.checks.process import Verdict
from msrf_mmaction.ops.gpu.convolution import unavailable_reason


@pytest.fixture(params=['cpu', 'cuda'])
def device(request, monkeypatch):
    if request.param == 'cuda':
        if reason := unavailable_reason():
            pytest.skip(reason)
        # These layers are too small to beat cuDNN, so they would never pass their checks.
        monkeypatch.setattr(dispatch, 'reach_verdict', lambda check: Verdict(True, tilings={}))
        monkeypatch.setattr(dispatch, '_decisions', {})
        with using('fp32'):
            yield 'cuda'
    else:
        pytest.importorskip('triton')
        from benchmarks.gpu.interpreter import interpreted_gpu

        with interpreted_gpu():
            yield 'cpu'
    torch.compiler.reset()
