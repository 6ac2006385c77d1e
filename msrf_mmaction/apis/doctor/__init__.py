"""Checks an installation by trying each part, and lists what the package patches."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from mmengine.device import get_device
from mmengine.runner import CheckpointLoader

from ... import engine
from ...core.errors import SHARED_MEMORY_ADVICE, short_message
from ...core.installation import Finding, check_packages, installed
from ...engine.usable_gpu import cpu_is_requested, find_gpu_fault
from ...upstream.patching import PATCHES
from ...video import check_video
from ...video.writer import write_video
from .fast_paths import check_fast_paths

_GIB = 2**30


def _versions() -> Iterator[Finding]:
    yield from check_packages()
    # mmpose is not imported here, because that is slow.
    if version := installed(['mmpose']).get('mmpose'):
        yield Finding('mmpose', version)
    else:
        advice = 'pip install --no-deps mmpose==1.3.2 json_tricks munkres six'
        yield Finding('mmpose', 'not installed; needed only for mmpose configs', 'note', advice)


def _devices() -> Iterator[Finding]:
    vectors = torch.backends.cpu.get_cpu_capability()
    yield Finding('cpu', f'{vectors}, torch uses {torch.get_num_threads()} threads')
    yield from _gpus()
    yield Finding('default device', get_device())
    if os.path.isdir('/dev/shm') and (shared := shutil.disk_usage('/dev/shm').total) < _GIB:
        detail = f'{shared >> 20} MiB, which data workers can exhaust'
        yield Finding('shared memory', detail, 'note', SHARED_MEMORY_ADVICE)


def _gpus() -> Iterator[Finding]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    for index in range(count or 1):
        if fault := find_gpu_fault([index]):
            yield Finding(f'cuda:{index}', fault.cause, 'FAULT', fault.advice)
        elif count:
            gpu = torch.cuda.get_device_properties(index)
            detail = f'{gpu.name}, {gpu.total_memory / _GIB:.0f} GiB, CUDA {torch.version.cuda}'
            yield Finding(f'cuda:{index}', detail)
        elif cpu_is_requested():
            yield Finding('cuda', 'CUDA_VISIBLE_DEVICES hides any GPU', 'note', 'Unset it.')
        else:
            yield Finding('cuda', 'no NVIDIA GPU was found')


def _video() -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'trial.mp4')
        write_video(path, np.zeros((4, 32, 32, 3), np.uint8), fps=4)
        check_video(path)
    yield Finding('H.264', 'a trial was written and read back')


def _patches() -> Iterator[Finding]:
    for target, purpose in PATCHES.items():
        yield Finding(target, purpose)
    for hook in engine.HOOKS:
        yield Finding(hook.__name__, (hook.__doc__ or '').partition('\n')[0])
    for prefix, loader in CheckpointLoader._schemes.items():
        if loader.__module__.startswith('msrf_mmaction.'):
            yield Finding(loader.__name__, f'Registered to load {prefix or "local"} checkpoints.')


_CHECKS: dict[str, tuple[Callable[[], Iterator[Finding]], str]] = {
    'Versions': (_versions, 'Install msrf_mmaction again.'),
    'Devices': (_devices, 'Check the driver with nvidia-smi.'),
    'Fast paths': (check_fast_paths, 'Install msrf_mmaction again.'),
    'Video': (_video, "Use PyAV's own wheel: pip install --force-reinstall --only-binary av av"),
    'Patches': (_patches, 'Install msrf_mmaction again.'),
}


def diagnose() -> Iterator[tuple[str, list[Finding]]]:
    """Yield each topic with its findings. A check that crashes becomes a finding."""
    for topic, (check, advice) in _CHECKS.items():
        findings: list[Finding] = []
        try:
            findings.extend(check())  # keeps the findings from before a crash
        except Exception as error:
            findings.append(Finding('trial', short_message(error), 'FAULT', advice))
        yield topic, findings
