"""Shows the verdicts on the fast paths, and reaches those that are missing."""

from collections.abc import Iterator

import torch

from ...core.installation import Finding
from ...engine.usable_gpu import find_gpu_fault
from ...ops import dispatch
from ...ops.checks import verdicts
from ...ops.checks.comparison import Layer, Use
from ...ops.checks.process import Verdict
from ...ops.definition import Geometry
from ...ops.gpu import convolution as gpu_convolution

# The most common multi-scale layer of MSRFNet-50, as msrf_k400_fast trains it.
_LAYER = Layer(256, 256, (4, 14, 14), Geometry((1, 3, 3), dilations=(1, 2, 3)))
_BATCH, _USE = 24, Use('bf16', 'learned', trains=True, is_channels_last=True)
_CPU_ADVICE = 'Results stay right, but take longer. Unset NUMBA_ variables, and upgrade numba.'


def check_fast_paths() -> Iterator[Finding]:
    yield from _cpu()
    if reason := gpu_convolution.unavailable_reason():
        yield Finding('Triton kernel', f'not used, because {reason}')
    elif not find_gpu_fault([0]):  # a fault is listed under Devices
        yield from _gpu(torch.device('cuda', 0))


def _finding(name: str, subject: str, verdict: Verdict, advice: str = '') -> Finding:
    outcome = 'used' if verdict.passed else f'not used, because {verdict.reason}'
    detail = '; '.join(filter(None, [f'{subject}: {outcome}', verdict.measurements]))
    return Finding(name, detail) if verdict.passed else Finding(name, detail, 'note', advice)


def _cpu() -> Iterator[Finding]:
    verdicts.forget_failures(torch.device('cpu'))
    for precision in ('fp32', 'bf16'):
        check = dispatch.cpu_check(precision)
        if verdict := verdicts.reach_verdict(check):
            yield _finding(check.path, precision, verdict, _CPU_ADVICE)
    if verdict and verdict.passed:
        from ...ops.cpu.threads import team

        if team()[1] < torch.get_num_threads():
            detail = 'this torch lacks GNU OpenMP, so our kernels use one thread'
            yield Finding('threads', detail, 'note', "Install torch's own Linux wheel.")


def _gpu(device: torch.device) -> Iterator[Finding]:
    found = verdicts.stored_verdicts(device)
    verdicts.forget_failures(device)  # they are shown once more, and the next run tries again
    check = dispatch.gpu_check(_LAYER, _BATCH, _USE, device)
    if verdict := verdicts.reach_verdict(check):
        found[check.subject] = verdict
    for subject in sorted(found):
        yield _finding(check.path, subject, found[subject])
