"""A fast path is used only after its check has passed, and a failed check costs only speed."""

import copy
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
from filelock import FileLock
from torch.utils.flop_counter import FlopCounterMode

from msrf_mmaction.models import MSRFP3DResNet
from msrf_mmaction.ops import dispatch
from msrf_mmaction.ops.checks import machine, verdicts
from msrf_mmaction.ops.checks.process import Verdict
from msrf_mmaction.ops.cpu import convolution
from tests.support import NARROW, randomised, relative_error

CPU = torch.device('cpu')
CHECK = dispatch.cpu_check('fp32')
PASSED = Verdict(True, measurements='right')


def use_trial(monkeypatch, name):
    check = CHECK._replace(trial=f'tests.ops.faults:{name}')
    monkeypatch.setattr(dispatch, 'cpu_check', lambda precision: check)
    return check


def runs_on_the_kernels():
    """Also asserts that the network's features are right."""
    network, clips = randomised(MSRFP3DResNet(**NARROW)).eval(), torch.randn(1, 3, 2, 16, 16)
    with mock.patch.object(convolution, 'infer', wraps=convolution.infer) as kernel:
        assert (
            relative_error(network(clips), copy.deepcopy(network).double()(clips.double())) < 1e-4
        )
    return kernel.called


@pytest.fixture
def trial(unchecked_machine, monkeypatch):
    """Stands in for the subprocess."""
    monkeypatch.setattr(verdicts, 'run_trial', mock.Mock(return_value=PASSED))
    return verdicts.run_trial


def test_a_model_built_in_plain_python_takes_the_kernels():
    assert runs_on_the_kernels()


@pytest.mark.slow
@pytest.mark.parametrize(
    ('fault', 'reason'),
    [
        ('wrong', 'the results were wrong'),
        ('crashes', 'the check crashed (Segmentation fault)'),
        ('does_not_import', 'ModuleNotFoundError'),
    ],
)
def test_broken_kernels_are_not_used(unchecked_machine, monkeypatch, caplog, fault, reason):
    use_trial(monkeypatch, fault)
    assert not runs_on_the_kernels()
    announcement, explanation = caplog.messages
    assert announcement.startswith('Compiling and checking the CPU kernels')
    assert reason in explanation
    unchecked_machine()
    assert not runs_on_the_kernels()
    assert caplog.messages[2:] == [explanation]  # from the stored verdict


@pytest.mark.slow
def test_a_hung_check_is_killed(unchecked_machine, monkeypatch, caplog, tmp_path):
    use_trial(monkeypatch, 'hangs')
    monkeypatch.setattr(verdicts, 'SECONDS_FOR_ALL_CHECKS', 2)
    assert not runs_on_the_kernels()
    assert 'did not finish in 2 s' in caplog.messages[-1]
    if (tmp_path / 'pid').exists():  # an overloaded machine may not get that far
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / 'pid').read_text()), 0)
    assert not verdicts.stored_verdicts(CPU)['fp32'].passed
    verdicts.forget_failures(CPU)
    assert not verdicts.stored_verdicts(CPU)


@pytest.mark.slow
def test_ranks_share_one_trial(unchecked_machine, monkeypatch, tmp_path):
    check = use_trial(monkeypatch, 'counted')
    with ThreadPoolExecutor(3) as ranks:
        assert all(verdict.passed for verdict in ranks.map(verdicts.reach_verdict, [check] * 3))
    assert (tmp_path / 'trials').read_text() == 'fp32\n'


@pytest.mark.slow
def test_a_lack_of_memory_is_not_remembered(unchecked_machine, monkeypatch):
    assert 'out of memory' in verdicts.reach_verdict(use_trial(monkeypatch, 'out_of_memory')).reason
    assert not verdicts.stored_verdicts(CPU)


def test_waiting_for_another_rank_and_all_checks_share_one_time_limit(trial, monkeypatch, tmp_path):
    verdicts.reach_verdict(CHECK)
    (file,) = tmp_path.rglob('*.json')
    file.unlink()
    monkeypatch.setattr(verdicts, 'SECONDS_FOR_ALL_CHECKS', 0.05)
    with FileLock(file.with_suffix('.lock')):
        assert 'ran out of time' in verdicts.reach_verdict(CHECK).reason
    assert 'ran out of time' in verdicts.reach_verdict(dispatch.cpu_check('bf16')).reason
    assert trial.call_count == 1
    assert not verdicts.stored_verdicts(CPU)


def test_only_a_long_job_waits_for_a_check(trial):
    with verdicts.without_waiting():
        assert not runs_on_the_kernels()
    assert not trial.called
    with verdicts.without_waiting(seconds=1e-6):  # which the first block has used up
        assert runs_on_the_kernels()


def test_a_short_job_uses_a_stored_verdict(trial, unchecked_machine):
    verdicts.reach_verdict(CHECK)
    unchecked_machine()
    with verdicts.without_waiting():
        assert runs_on_the_kernels()


def test_kernels_that_passed_but_no_longer_import_are_not_used(trial, monkeypatch, caplog):
    monkeypatch.setattr(dispatch, '_CPU_MODULES', ['absent'])
    assert not runs_on_the_kernels()
    assert 'ModuleNotFoundError' in caplog.messages[-1]


@pytest.mark.parametrize('content', ['', '[]', '{"passed": true}', '{"subject": "", "other": 1}'])
def test_a_damaged_verdict_is_reached_again(trial, tmp_path, content):
    verdicts.reach_verdict(CHECK)
    next(tmp_path.rglob('*.json')).write_text(content)
    assert verdicts.reach_verdict(CHECK) == verdicts.stored_verdicts(CPU)['fp32'] == PASSED
    assert trial.call_count == 2


def test_the_cache_need_not_be_writable(trial, tmp_path):
    (tmp_path / 'msrf_mmaction').touch()
    assert runs_on_the_kernels()
    assert trial.call_count == 1


def test_a_verdict_depends_on_hardware_versions_settings_and_source(monkeypatch, tmp_path):
    source = tmp_path / 'kernels.py'
    monkeypatch.setattr(machine, '__file__', str(tmp_path / 'checks' / 'machine.py'))
    changes = [
        lambda: source.write_text('one'),
        lambda: source.write_text('two'),
        lambda: monkeypatch.setenv('NUMBA_DISABLE_JIT', '1'),
        lambda: monkeypatch.setattr(torch, '__version__', '9'),
        lambda: monkeypatch.setattr(machine, 'installed', lambda names: {'numba': '9'}),
        lambda: monkeypatch.setattr(machine, '_processor', lambda: ['another']),
    ]
    seen = set()
    for change in changes:
        change()
        seen.add(machine.fingerprint.__wrapped__(CPU))
    monkeypatch.setenv('NUMBA_CACHE_DIR', str(tmp_path))
    assert machine.fingerprint.__wrapped__(CPU) in seen
    assert len(seen) == len(changes)


def test_a_flop_counter_sees_every_product():
    counts = []
    for fast in (True, False):
        with FlopCounterMode(display=False) as counter:
            MSRFP3DResNet(**NARROW, fast=fast).eval()(torch.randn(1, 3, 2, 16, 16))
        counts.append(counter.get_total_flops())
    assert counts[0] == counts[1]
