"""Each layer takes the Triton kernel only where its trial finds it right and faster."""

import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from benchmarks.gpu.layers import RESNET_50, using
from msrf_mmaction.apis.doctor import fast_paths
from msrf_mmaction.ops import dispatch
from msrf_mmaction.ops.checks import machine, process, verdicts
from msrf_mmaction.ops.checks.comparison import Layer, Use, convolution_error
from msrf_mmaction.ops.definition import Geometry
from msrf_mmaction.ops.gpu import convolution

interpreter = pytest.importorskip('benchmarks.gpu.interpreter')
gpu_trial = pytest.importorskip('msrf_mmaction.ops.checks.gpu_trial')
launches = pytest.importorskip('msrf_mmaction.ops.gpu.launches')
tuning = launches.tuning

SMALL = Layer(3, 4, (1, 3, 3), Geometry((1, 3, 3), dilations=(1, 2)))


@pytest.fixture
def trial(unchecked_machine, monkeypatch):
    """Runs the real trial under the interpreter, in this process, where cuDNN is twice as slow."""

    def run_trial(name, arguments, seconds):
        times = iter([run_trial.cudnn_seconds, 1])
        with (
            using('fp32'),  # also restores the switches that the trial sets
            torch.enable_grad(),
            mock.patch.object(tuning, 'chosen', {}),
            mock.patch.object(gpu_trial, '_seconds', lambda step: step() and next(times)),
        ):
            run_trial.count += 1
            try:
                return gpu_trial.run(*arguments)
            except Exception as error:
                return process.failure(error)

    run_trial.cudnn_seconds, run_trial.count = 2, 0
    monkeypatch.setattr(verdicts, 'run_trial', run_trial)
    monkeypatch.setattr(torch.cuda, 'set_device', lambda device: None)
    with using('fp32'), interpreter.interpreted_gpu(skip_checks=False):
        yield run_trial


def takes_the_kernel(layer=SMALL, batch=1, trains=False, layout=torch.channels_last_3d):
    x, weight, mix, _ = layer.operands(batch, torch.float32, 'learned', 'cpu')
    x = x.contiguous(memory_format=layout)
    with mock.patch.object(convolution, 'convolve', wraps=convolution.convolve) as kernel:
        dispatch.convolve(x, weight.requires_grad_(trains), mix, layer.geometry)
    return any(call.args[0] is x for call in kernel.call_args_list)


@pytest.mark.slow
def test_a_later_run_uses_the_checked_tilings_without_tuning(trial, unchecked_machine, monkeypatch):
    assert takes_the_kernel(trains=True)
    assert takes_the_kernel(batch=3, trains=True)  # an epoch's last batch needs no check
    unchecked_machine()
    tuning.chosen.clear()
    assert takes_the_kernel(trains=True)
    assert trial.count == 1
    monkeypatch.setattr(tuning, '_fastest', None)
    operands = SMALL.operands(1, torch.float32, 'learned', 'cpu')
    assert convolution_error(dispatch.convolve, operands, SMALL.geometry) < 2e-5


@pytest.mark.slow
def test_each_layer_and_layout_gets_its_own_verdict(trial, caplog):
    assert takes_the_kernel()
    trial.cudnn_seconds = 1
    assert not takes_the_kernel(SMALL._replace(outs=5))
    assert not takes_the_kernel(layout=torch.contiguous_format)
    assert takes_the_kernel()
    assert len(caplog.messages) == 2
    assert 'because cuDNN is as fast or faster' in caplog.messages[1]


@pytest.mark.slow
@pytest.mark.parametrize('gradient', ['input', 'scale weights', 'kernel'])
def test_one_wrong_gradient_is_noticed(trial, monkeypatch, caplog, gradient):
    name = 'weight_gradient' if gradient == 'kernel' else 'input_gradients'
    launch = getattr(launches, name)

    def slightly_wrong(operands, grad, *results):
        launch(operands, grad, *results)
        results[gradient == 'scale weights'].mul_(1.001)

    monkeypatch.setattr(launches, name, slightly_wrong)
    assert not takes_the_kernel(trains=True)
    assert 'the results were wrong' in caplog.messages[-1]


def test_a_missing_compiler_is_named(trial, monkeypatch, caplog):
    error = RuntimeError('Failed to find C compiler.')
    monkeypatch.setattr(tuning, 'do_bench', mock.Mock(side_effect=error))
    assert not takes_the_kernel()
    assert 'Failed to find C compiler' in caplog.messages[-1]


def test_deterministic_mode_leaves_no_choice_to_a_clock(trial, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, 'deterministic', True)
    assert not takes_the_kernel()
    assert not trial.count


@pytest.mark.parametrize(('capability', 'reason'), [((7, 5), 'older'), ((9, 0), 'not installed')])
def test_an_unfit_machine_gets_one_line(unchecked_machine, monkeypatch, caplog, capability, reason):
    monkeypatch.setitem(sys.modules, 'triton', None)
    monkeypatch.setattr(dispatch, '_cpu_accepts', lambda *operands: False)
    monkeypatch.setattr(convolution, '_DEVICE_TYPE', 'cpu')
    monkeypatch.setattr(torch.cuda, 'is_available', lambda: True)
    monkeypatch.setattr(torch.cuda, 'get_device_capability', lambda device: capability)
    assert not takes_the_kernel()
    assert not takes_the_kernel(SMALL._replace(outs=5))
    (line,) = caplog.messages
    assert reason in line


@pytest.mark.slow
def test_the_doctor_lists_the_verdicts(trial, monkeypatch):
    takes_the_kernel(SMALL._replace(outs=5))
    trial.cudnn_seconds = 0.5
    monkeypatch.setattr(fast_paths, '_LAYER', SMALL)
    monkeypatch.setattr(fast_paths, '_BATCH', 1)
    slower, faster = (finding.detail for finding in fast_paths._gpu(torch.device('cpu')))
    assert 'not used, because cuDNN' in slower
    assert faster.startswith('3 to 5 channels at 1x3x3')
    assert faster.endswith('2.00 times as fast as cuDNN')


def test_a_verdict_depends_on_the_card_and_the_driver(monkeypatch, tmp_path):
    monkeypatch.setenv('PATH', str(tmp_path))
    seen = set()
    for name, driver in [('A100', '570.1'), ('H100', '570.1'), ('H100', '580.2')]:
        card = SimpleNamespace(name=name, major=9, minor=0, multi_processor_count=132)
        monkeypatch.setattr(torch.cuda, 'get_device_properties', lambda device, card=card: card)
        (tmp_path / 'nvidia-smi').write_text(f'#!/bin/sh\necho {driver}')
        (tmp_path / 'nvidia-smi').chmod(0o755)
        seen.add(machine.fingerprint.__wrapped__(torch.device('cuda', 0)))
    assert len(seen) == 3


@pytest.mark.slow
@pytest.mark.skipif(bool(convolution.unavailable_reason()), reason='needs a GPU')
def test_the_real_trial_on_a_card(unchecked_machine):
    use = Use('bf16', 'learned', trains=True, is_channels_last=True)
    check = dispatch.gpu_check(RESNET_50['layer3'], 8, use, torch.device('cuda', 0))
    assert 'times as fast as cuDNN' in verdicts.reach_verdict(check).measurements
