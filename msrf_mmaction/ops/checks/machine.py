"""Everything that a verdict depends on, besides the layer: hardware, versions and our source."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

from ...core.installation import installed

_VARIABLES = re.compile(
    r'(NUMBA|TRITON|ONEDNN|DNNL|ATEN)_(?!.*(DIR|HOME|THREADS)$).*|CC|NVIDIA_TF32_OVERRIDE'
)
"""The environment variables that can change what is compiled."""


@cache
def fingerprint(device: torch.device) -> str:
    """Equal for devices on which a trial would end the same way, such as a machine's GPUs."""
    facts = [
        _card(device) if device.type == 'cuda' else _processor(),
        platform.python_version(),
        torch.__version__,
        installed(['numba', 'llvmlite', 'numpy', 'scipy', 'triton', 'pytorch-triton']),
        sorted(item for item in os.environ.items() if _VARIABLES.fullmatch(item[0])),
        [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob('*.py'))],
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _processor() -> list[str]:
    lines = []
    with suppress(OSError):
        lines = Path('/proc/cpuinfo').read_text().partition('\n\n')[0].splitlines()
    names = ('model name', 'flags', 'CPU part', 'Features')
    return [platform.machine(), *(line for line in lines if line.startswith(names))]


def _card(device: torch.device) -> list[object]:
    card, driver = torch.cuda.get_device_properties(device), ''
    with suppress(OSError, subprocess.TimeoutExpired):
        query = ['nvidia-smi', '--query-gpu=driver_version', '--format=csv,noheader']
        driver = subprocess.run(query, capture_output=True, text=True, timeout=10).stdout
    return [
        (card.name, card.major, card.minor, card.multi_processor_count),
        driver.split()[:1],
        torch.backends.cudnn.version(),
        [shutil.which(compiler) for compiler in ('gcc', 'clang')],  # Triton needs one
    ]
