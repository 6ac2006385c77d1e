"""Running a Numba kernel on torch's own OpenMP threads.

Numba's `prange` would start a second pool, or need a system OpenMP that slim servers lack. A
second pool competes with torch's threads, which keep spinning after each matrix product.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...core.compiling import cached_njit

Team = tuple[int, int, int]
"""The address of `GOMP_parallel`, the number of threads, and the number of parts of the work."""

_I32, _I64, _POINTER = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
_WORKER = ir.FunctionType(ir.VoidType(), [_POINTER])
_GOMP_PARALLEL = ir.FunctionType(ir.VoidType(), [_WORKER.as_pointer(), _POINTER, _I32, _I32])

# Zero where torch is built on another runtime; kernels then run on the calling thread.
_gomp_function = getattr(ctypes.CDLL(torch._C.__file__), 'GOMP_parallel', 0)
_gomp_address = ctypes.cast(_gomp_function, ctypes.c_void_p).value or 0


def team(at_least_parts: int = 1) -> Team:
    threads = torch.get_num_threads() if _gomp_address else 1
    return _gomp_address, threads, max(4 * threads, at_least_parts)


entry_point = cached_njit(nogil=True)
"""Decorates the wrapper through which Python calls a kernel. Numba caches it on disk."""


def parallel(body: Callable[..., None]) -> Any:
    """Turn `body(part, start, stop, *args)` into `run(team, count, args)` for entry points.

    `run` splits `range(count)` into parts, and each thread takes the next free part. The split
    does not depend on which thread takes a part, so sums that are kept per part are reproducible.
    """
    compiled_body = numba.njit(body, error_model='numpy', no_cpython_wrapper=True)

    @numba.njit(error_model='numpy', no_cpython_wrapper=True)
    def run_part(part: int, parts: int, count: int, args: tuple) -> None:
        compiled_body(part, count * part // parts, count * (part + 1) // parts, *args)

    @intrinsic
    def run(typing: Any, team: Any, count: Any, args: Any) -> Any:
        part_types = (types.int64, types.int64, types.int64, args)
        run_part.compile(part_types)
        kernel = run_part.overloads[part_types]

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([kernel.library])
            address, threads, parts = cgutils.unpack_tuple(builder, values[0])
            job = cgutils.make_anonymous_struct(builder, [_I64(0), parts, values[1], values[2]])
            worker = _define_worker(context, builder.module, kernel, job.type)
            shared = builder.bitcast(cgutils.alloca_once_value(builder, job), _POINTER)
            with builder.if_else(builder.icmp_signed('>', threads, _I64(1))) as (many, one):
                with many:
                    fork = builder.inttoptr(address, _GOMP_PARALLEL.as_pointer())
                    builder.call(fork, [worker, shared, builder.trunc(threads, _I32), _I32(0)])
                with one:
                    builder.call(worker, [shared])
            return context.get_dummy_value()

        return types.none(team, types.int64, args), generate

    return run


def _define_worker(context: Any, module: Any, kernel: Any, job_type: Any) -> Any:
    """Emit `void worker(job)`, where a job is (next free part, parts, count, args)."""
    worker = ir.Function(module, _WORKER, module.get_unique_name('worker'))
    worker.linkage = 'internal'
    builder = ir.IRBuilder(worker.append_basic_block())
    job = builder.bitcast(worker.args[0], job_type.as_pointer())
    next_part, *fields = (cgutils.gep_inbounds(builder, job, 0, field) for field in range(4))
    parts, count, args = map(builder.load, fields)
    claim, work, done = (worker.append_basic_block() for _ in range(3))
    builder.branch(claim)
    with builder.goto_block(claim):
        part = builder.atomic_rmw('add', next_part, _I64(1), 'monotonic')
        builder.cbranch(builder.icmp_signed('<', part, parts), work, done)
    with builder.goto_block(work):
        call = (part, parts, count, args)
        context.call_internal_no_propagate(builder, kernel.fndesc, kernel.signature, call)
        builder.branch(claim)
    with builder.goto_block(done):
        builder.ret_void()
    return worker
