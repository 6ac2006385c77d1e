"""Simulates a GPU on a CPU: networks take their GPU path, and Triton interprets the kernels.

TRITON_INTERPRET is not used, because it must be set before importing Triton and affects the whole
process. The interpreter treats bfloat16 bits as integers, which is also fixed here.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import Any
from unittest import mock

import numpy as np
import torch
import triton.language as tl
from triton.runtime import JITFunction, interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from msrf_mmaction.ops import dispatch
from msrf_mmaction.ops.checks.process import Verdict
from msrf_mmaction.ops.gpu import convolution as gpu
from msrf_mmaction.ops.gpu import kernels, tuning

_interpreted = cache(interpreter.InterpretedFunction)


def _widened(value: Any) -> Any:
    if isinstance(value, TensorHandle) and value.dtype.scalar == tl.bfloat16:
        return TensorHandle((value.data.astype(np.uint32) << 16).view(np.float32), tl.float32)
    return value


def _rounded(value: TensorHandle) -> TensorHandle:
    bits = torch.tensor(value.data).bfloat16().view(torch.uint16)
    return TensorHandle(bits.numpy(), tl.bfloat16)


def _through_float32(name: str, result_type: Callable[..., Any]) -> Any:
    original = getattr(InterpreterBuilder, name)

    def method(builder: Any, *arguments: Any) -> TensorHandle:
        wide = [_widened(argument) for argument in arguments]
        if result_type(*arguments).scalar != tl.bfloat16:
            return original(builder, *wide)
        return _rounded(wide[0] if name == 'cast_impl' else original(builder, *wide))

    return mock.patch.object(InterpreterBuilder, name, method)


def _launch(kernel: JITFunction, *arguments: Any, **options: Any) -> None:
    for_the_standard_library = interpreter._patch_lang(tl.zeros.fn)
    try:
        _interpreted(kernel.fn).run(*arguments, **options)
    finally:
        for_the_standard_library.restore()


def _call(function: JITFunction, *arguments: Any, **options: Any) -> Any:
    if function is kernels._finished:  # a copy in assembly, which the interpreter cannot read
        return arguments[0]
    return _interpreted(function.fn).rewrite()(*arguments, **options)


def _refuse(*operands: Any) -> bool:
    return False  # `torch.compile` could not trace a mock


class _HostEvent:
    def __init__(self, enable_timing: bool) -> None:
        self.milliseconds = 0.0

    def record(self) -> None:
        self.milliseconds = 1000 * time.perf_counter()

    def elapsed_time(self, later: '_HostEvent') -> float:
        return later.milliseconds - self.milliseconds


def host_clock() -> AbstractContextManager:
    """Replace CUDA's events and synchronisation with the CPU's clock."""
    return mock.patch.multiple(
        torch.cuda, Event=_HostEvent, synchronize=lambda: None, _sleep=lambda cycles: None
    )


@contextmanager
def interpreted_gpu(*, skip_checks: bool = True) -> Iterator[None]:
    """With `skip_checks`, every layer takes the kernel without a trial."""
    builder = interpreter.interpreter_builder
    patches = (
        # Its checks are slow, and are ignored outside Triton's debug mode.
        mock.patch.object(builder, 'options', replace(builder.options, sanitize_overflow=False)),
        mock.patch.object(JITFunction, 'run', _launch),
        mock.patch.object(JITFunction, '__call__', _call),
        _through_float32('cast_impl', lambda value, to: to),
        _through_float32('binary_op', lambda left, *_: left.dtype),
        _through_float32('create_dot', lambda left, right, total, *_: total.dtype),
        mock.patch.object(dispatch, '_cpu_accepts', _refuse),
        mock.patch.object(dispatch, '_decisions', {}),
        mock.patch.object(tuning, 'chosen', {}),
        mock.patch.object(tuning, 'generation', return_value=8),
        mock.patch.object(gpu, 'unavailable_reason', return_value=None),
        mock.patch.object(gpu, '_DEVICE_TYPE', 'cpu'),
        mock.patch.object(tuning, 'multiprocessors', return_value=4),
        # Not a Mock: it would keep the gradients alive, and autograd would then copy them.
        mock.patch.object(tuning, 'do_bench', lambda run, **options: 0.0),  # noqa: PT008
    )
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        if skip_checks:
            passed = Verdict(True, tilings={})
            stack.enter_context(mock.patch.object(dispatch, 'reach_verdict', return_value=passed))
        yield
