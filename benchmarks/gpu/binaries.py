"""Compile the Triton kernels and report their registers, spills and shared memory. Needs no GPU.

python -m benchmarks.gpu.binaries    # every tiling of ResNet-50's layers, for sm_80 to sm_120
"""

import argparse
import itertools
import re
import subprocess
import tempfile
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction

from msrf_mmaction.ops.checks.comparison import DTYPES, Layer
from msrf_mmaction.ops.definition import Operands
from msrf_mmaction.ops.gpu import launches, tuning

from .layers import RESNET_50, using

SHARED_BYTES = {
    card: 1024 * kib for card, kib in {80: 163, 86: 99, 89: 99, 90: 227, 100: 227, 120: 99}.items()
}
"""The shared memory available to one program, by compute capability."""


class Binary(NamedTuple):
    kernel: str
    tiling: tuning.Tiling
    registers: int
    spills: int
    """Instructions that store a register to local memory."""
    shared_bytes: int
    product: str
    """The tensor cores' instruction, if they are used."""
    has_wide_loads: bool
    """Whether activations are loaded 16 bytes at a time."""


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def _inspect(compiled: Any, tiling: tuning.Tiling) -> Binary:
    tools = triton.knobs.nvidia
    with tempfile.NamedTemporaryFile() as file:
        file.write(compiled.asm['cubin'])
        file.flush()
        report = _output(tools.cuobjdump.path, '--dump-resource-usage', file.name)
        usage = dict(re.findall(r'(\w+):(\d+)', report))
        code = _output(tools.nvdisasm.path, file.name) if int(usage['STACK']) else ''
    ptx = compiled.asm['ptx']
    product = re.search(r'tcgen05\.mma|wgmma\.mma_async|mma\.sync', ptx)
    is_wide = re.search(r'ld\.global\S*\.v4\.b32|cp\.async\.cg', ptx)
    return Binary(
        compiled.name,
        tiling,
        int(usage['REG']),
        code.count(' STL'),
        compiled.metadata.shared,
        product[0] if product else '',
        bool(is_wide) and not re.search(r'ld\.global\S*\.b16', ptx),
    )


def compile_layer(
    layer: Layer, kind: str, fusion: str, capability: int, which: slice = slice(None)
) -> list[Binary]:
    """Compile the tilings `which` of each kernel through the real launch code, without a GPU."""
    card = SimpleNamespace(
        get_current_device=lambda: f'sm_{capability}',
        get_current_stream=lambda device: None,
        get_current_target=lambda: GPUTarget('cuda', capability, 32),
    )
    binaries, compiled, launch = [], [], JITFunction.run

    def only_compile(kernel: JITFunction, *arguments: Any, **options: Any) -> None:
        compiled.append(launch(kernel, *arguments, **options | {'warmup': True}))

    def try_each(run: Any, candidates: Any, key: Any) -> None:
        for tiling in candidates[which]:
            run(tiling)
            binaries.append(_inspect(compiled.pop(), tiling))

    x, weight, mix, grad = layer.operands(24, DTYPES[kind], fusion, 'meta')
    operands = Operands(x, weight, mix, layer.geometry)
    with (
        using(kind),
        mock.patch('triton.runtime.jit.driver', SimpleNamespace(active=card)),
        mock.patch.object(JITFunction, 'run', only_compile),
        mock.patch.object(tuning, 'run_fastest', try_each),
        mock.patch.object(tuning, 'multiprocessors', return_value=108),
        mock.patch.object(tuning, 'generation', return_value=capability // 10),
    ):
        launches.forward(operands, grad)
        launches.input_gradients(operands, grad, x, torch.empty(0))
        launches.weight_gradient(operands, grad, weight)
    return binaries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--layers', nargs='+', default=RESNET_50, choices=RESNET_50)
    parser.add_argument('--types', nargs='+', default=['bf16'], choices=DTYPES)
    parser.add_argument('--fusions', nargs='+', default=['learned'], choices=['learned', 'sum'])
    parser.add_argument('--cards', nargs='+', default=SHARED_BYTES, type=int, choices=SHARED_BYTES)
    args = parser.parse_args()
    for name, kind, fusion, card in itertools.product(
        args.layers, args.types, args.fusions, args.cards
    ):
        print(f'\n{name}, {kind}, {fusion}, sm_{card}')
        for binary in compile_layer(RESNET_50[name], kind, fusion, card):
            fits = binary.shared_bytes <= SHARED_BYTES[card]
            print(
                f'  {binary.kernel:16}{tuple(binary.tiling)!s:28}{binary.registers:4} registers, '
                f'{binary.spills} spills, {binary.shared_bytes // 1024} KiB shared'
                f'{"" if fits else " (too much)"}, {binary.product or "no tensor cores"}, '
                f'{"wide" if binary.has_wide_loads else "narrow"} loads',
                flush=True,
            )


if __name__ == '__main__':
    main()
