"""Stops with advice when torch cannot use the machine's GPUs, rather than using the CPU."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

import torch
from mmengine.hooks import Hook
from mmengine.runner import BaseLoop, Runner

from ..core.errors import InputError

_BLACKWELL = (10, 0)  # the first compute capability that the cu126 wheels lack
_INSTALL = (
    'pip uninstall -y torch torchvision && '
    'pip install torch torchvision --index-url https://download.pytorch.org/whl/'
)


class GpuFault(NamedTuple):
    cause: str
    advice: str


def cpu_is_requested() -> bool:
    return os.environ.get('CUDA_VISIBLE_DEVICES') in ('', '-1')


def find_gpu_fault(indices: Iterable[int]) -> GpuFault | None:
    """Say why torch cannot use these GPUs. Return None if they work, or are absent or hidden."""
    if cpu_is_requested() or torch.version.hip:
        return None
    if not torch.cuda.is_available():
        return _driver_fault() if torch.cuda.device_count() else _unseen_gpu_fault()
    present = (index for index in indices if index < torch.cuda.device_count())
    return next(filter(None, map(_kernel_fault, present)), None)


def require_usable_gpus(processes: int | None = None) -> None:
    """Check a GPU for each of `processes`, or by default the GPU of this process."""
    indices = range(processes) if processes else [int(os.environ.get('LOCAL_RANK', 0))]
    if fault := find_gpu_fault(indices):
        raise InputError(
            f'The GPU cannot be used: {fault.cause}.\n{fault.advice}\n'
            "To use the CPU instead, set CUDA_VISIBLE_DEVICES=''."
        )


class UsableGpuHook(Hook):
    """Checks the GPU also when a stock script or a user's program starts the training."""

    priority = 'HIGHEST'

    def before_run(self, runner: Runner) -> None:
        # `before_train` is too late: initialising the weights already runs kernels.
        if isinstance(runner._train_loop, BaseLoop):  # only `Runner.train` has built it by now
            require_usable_gpus()


def _driver_fault() -> GpuFault:
    """torch counts GPUs through the driver's management library, which works without CUDA."""
    wheel = 'cu118' if (torch.version.cuda or '').startswith('12.') else 'cu126'
    return GpuFault(
        f'CUDA does not start, most likely because the NVIDIA driver is too old for torch '
        f'{torch.__version__}, which needs CUDA {torch.version.cuda}',
        f'Update the driver or, for a GPU older than Blackwell, install the {wheel} wheel: '
        f'{_INSTALL}{wheel}',
    )


def _unseen_gpu_fault() -> GpuFault | None:
    if not shutil.which('nvidia-smi'):
        return None
    listed = subprocess.run(['nvidia-smi', '-L'], capture_output=True, text=True).stdout
    if 'version mismatch' in listed:
        return GpuFault('the NVIDIA driver was updated while it was loaded', 'Restart the machine.')
    if not listed.startswith('GPU '):
        return None
    if not torch.version.cuda:
        return GpuFault(
            f'torch {torch.__version__} is built for CPUs only',
            f'Install the cu126 wheel (cu130 for Blackwell or newer): {_INSTALL}cu126',
        )
    visible = os.environ.get('CUDA_VISIBLE_DEVICES')
    return GpuFault(
        f'nvidia-smi lists a GPU, but torch finds none with CUDA_VISIBLE_DEVICES={visible}',
        'Set that variable to a number that `nvidia-smi -L` shows.',
    )


def _runs_on(architecture: str, capability: tuple[int, int]) -> bool:
    """Machine code (sm_80) runs within its major version, and PTX (compute_80) on any later GPU."""
    built_for = divmod(int(re.sub(r'\D', '', architecture)), 10)
    is_ptx = architecture.startswith('compute')
    return built_for <= capability and (is_ptx or built_for[0] == capability[0])


def _kernel_fault(index: int) -> GpuFault | None:
    capability, architectures = torch.cuda.get_device_capability(index), torch.cuda.get_arch_list()
    if not architectures or any(_runs_on(name, capability) for name in architectures):
        return None
    wheel = 'cu126' if capability < _BLACKWELL else 'cu130'
    return GpuFault(
        f'torch {torch.__version__} has no kernels for GPU {index}, whose compute capability is '
        f'{capability[0]}.{capability[1]} (it has {" ".join(architectures)})',
        f'Install the {wheel} wheel: {_INSTALL}{wheel}'
        if capability >= (5, 0)
        else 'No torch wheel that this package accepts supports so old a GPU.',
    )
