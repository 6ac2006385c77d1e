"""No GPU takes part: torch.cuda's answers and nvidia-smi are stand-ins."""

import os

import pytest
import torch
from mmengine.runner import Runner

from msrf_mmaction.apis import doctor
from msrf_mmaction.apis.poses.models import checked_device
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine.usable_gpu import find_gpu_fault, require_usable_gpus
from tests.support import tiny_config

CUDA_13 = ['sm_75', 'sm_80', 'sm_86', 'sm_90', 'sm_100', 'sm_120', 'compute_120']
CUDA_12 = ['sm_50', 'sm_60', 'sm_70', 'sm_75', 'sm_80', 'sm_86', 'sm_90a']


@pytest.fixture
def machine(monkeypatch):
    def pretend(*capabilities, starts=True, architectures=CUDA_13, cuda='13.0'):
        monkeypatch.delenv('CUDA_VISIBLE_DEVICES', raising=False)
        monkeypatch.setattr(torch.version, 'cuda', cuda)
        monkeypatch.setattr(torch.cuda, 'is_available', lambda: starts)
        monkeypatch.setattr(torch.cuda, 'device_count', lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, 'get_device_capability', capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, 'get_arch_list', lambda: architectures)

    return pretend


@pytest.mark.parametrize(
    ('capability', 'architectures', 'wheel'),
    [
        ((7, 0), CUDA_13, 'cu126'),
        ((6, 1), CUDA_13, 'cu126'),
        ((12, 0), CUDA_12, 'cu130'),
        ((6, 1), CUDA_12, None),
        ((8, 9), CUDA_13, None),
        ((10, 3), CUDA_13, None),
        ((13, 0), CUDA_13, None),
    ],
)
def test_a_gpu_without_kernels_gets_the_wheel_that_has_them(
    capability, architectures, wheel, machine
):
    machine(capability, architectures=architectures)
    fault = find_gpu_fault([0])
    assert (fault and fault.advice.rpartition('/')[2]) == wheel


def test_prediction_uses_the_cpu_only_when_asked(machine):
    machine((8, 0), starts=False)
    for device in (None, 'cuda:0'):
        with pytest.raises(InputError, match=r'cu126\n.*--device cpu'):
            checked_device(device)
    assert checked_device('cpu') == 'cpu'


def test_only_the_gpus_in_use_count(machine):
    machine((8, 6), (6, 1))
    require_usable_gpus()
    with pytest.raises(InputError, match='no kernels for GPU 1'):
        require_usable_gpus(2)


@pytest.mark.parametrize(('starts', 'cause'), [(False, 'driver is too old'), (True, 'no kernels')])
def test_the_commands_and_the_doctor_say_the_same(starts, cause, machine, figures, tmp_path):
    tiny_config(figures, tmp_path / 'run').dump(tmp_path / 'config.py')
    machine((7, 0), starts=starts)
    [fault] = [finding for finding in doctor._devices() if finding.status == 'FAULT']
    assert cause in fault.detail
    assert 'cu126' in fault.advice
    for options in ([], ['--processes=2']):
        with pytest.raises(SystemExit) as stop:
            main(['train', str(tmp_path / 'config.py'), *options])
        assert f'{fault.detail}.\n{fault.advice}' in str(stop.value)
    assert not (tmp_path / 'run').exists()


@pytest.mark.slow
def test_a_plain_runner_trains_on_the_cpu_only_when_asked(machine, figures, tmp_path, monkeypatch):
    machine((8, 0), starts=False)
    with pytest.raises(InputError, match='cu126'):
        Runner.from_cfg(tiny_config(figures, tmp_path)).train()
    monkeypatch.setenv('CUDA_VISIBLE_DEVICES', '')
    Runner.from_cfg(tiny_config(figures, tmp_path)).train()
    assert (tmp_path / 'epoch_1.pth').exists()


@pytest.mark.parametrize(
    ('listed', 'cuda', 'cause'),
    [
        ('GPU 0: Tesla T4', None, 'built for CPUs only'),
        ('GPU 0: Tesla T4', '13.0', 'CUDA_VISIBLE_DEVICES'),
        ('Failed to initialize NVML: Driver/library version mismatch', '13.0', 'was updated'),
        ('No devices found.', '13.0', None),
    ],
)
@pytest.mark.slow
def test_a_gpu_that_only_nvidia_smi_sees(listed, cuda, cause, machine, tmp_path, monkeypatch):
    (tmp_path / 'nvidia-smi').write_text(f'#!/bin/sh\necho {listed}')
    (tmp_path / 'nvidia-smi').chmod(0o755)
    monkeypatch.setenv('PATH', str(tmp_path), prepend=os.pathsep)
    machine(starts=False, cuda=cuda)
    fault = find_gpu_fault([0])
    assert cause in fault.cause if cause else fault is None
