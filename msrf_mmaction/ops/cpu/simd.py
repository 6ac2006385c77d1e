"""A float32 vector type for Numba kernels, loaded from and stored to an array's last axis.

Numba does not keep a sum over a short runtime loop in vector registers, and has no bfloat16.
Here an int16 array holds bfloat16 values, converted on the way in and out.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .memory import LANES

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(_I32, LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)
_ZEROS = ir.Constant(_FLOATS, None)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name='float32_lanes')


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_vector = _VectorType()


def _words(value: int) -> Any:
    return ir.Constant(_WORDS, [value] * LANES)


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _I32(0)), empty, _words(0))


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any, Any]:
    """Return the vector's type and address, whether it fits in the row, and which lanes do."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    stored = {types.float32: _FLOATS, types.int16: _HALVES}[array_type.dtype]
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1])
    lanes = ir.Constant(_WORDS, list(range(LANES)))
    live = builder.icmp_signed('<', lanes, _repeat(builder, builder.trunc(left, _I32)))
    whole = builder.icmp_signed('>=', left, _I64(LANES))
    return stored, builder.bitcast(item, stored.as_pointer()), whole, live


def _call_masked(builder: Any, action: str, stored: Any, result: Any, args: list[Any]) -> Any:
    name = f'llvm.masked.{action}.v{LANES}{"f32" if stored is _FLOATS else "i16"}.p0'
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Read `LANES` values starting at `array[index]`. Lanes past the row's end are zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored, address, whole, live = _locate(context, builder, signature, args)
        slot = cgutils.alloca_once(builder, stored)
        with builder.if_else(whole, likely=True) as (if_whole, if_partial):
            with if_whole:
                builder.store(builder.load(address, typ=stored, align=2), slot)
            with if_partial:
                masked = [address, _I32(2), live, ir.Constant(stored, None)]
                builder.store(_call_masked(builder, 'load', stored, stored, masked), slot)
        value = builder.load(slot)
        if stored is _FLOATS:
            return value
        return builder.bitcast(builder.shl(builder.zext(value, _WORDS), _words(16)), _FLOATS)

    return _vector(array, index), generate


def _lanes(builder: Any, first: Any, second: Any, lanes: range) -> Any:
    """Select lanes from the concatenation of two vectors."""
    picks = ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, picks)


def _round_natively(builder: Any, value: Any) -> Any:
    # Inline assembly, because the LLVM intrinsic's result type differs between Numba versions.
    binding.initialize_native_asmparser()
    parts = [_lanes(builder, value, value, range(i, i + 16)) for i in range(0, LANES, 16)]
    kind = ir.FunctionType(ir.VectorType(_HALVES.element, 32), [parts[0].type] * 2)
    halves = (
        builder.asm(kind, 'vcvtne2ps2bf16 $1, $2, $0', '=v,v,v', pair, side_effect=False)
        for pair in (parts[:2], parts[2:])
    )
    return _lanes(builder, next(halves), next(halves), range(LANES))


def _round_to_bfloat16(context: Any, builder: Any, value: Any) -> Any:
    *_, features = context.codegen().magic_tuple()
    if '+avx512bf16' in features:
        return _round_natively(builder, value)
    bits = builder.bitcast(value, _WORDS)
    odd = builder.and_(builder.lshr(bits, _words(16)), _words(1))
    nearest_even = builder.lshr(builder.add(builder.add(bits, _words(0x7FFF)), odd), _words(16))
    is_nan = builder.fcmp_unordered('uno', value, value)
    return builder.trunc(builder.select(is_nan, _words(0x7FC0), nearest_even), _HALVES)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector starting at `array[index]`. Lanes past the row's end are dropped."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored, address, whole, live = _locate(context, builder, signature, args)
        value = args[2] if stored is _FLOATS else _round_to_bfloat16(context, builder, args[2])
        with builder.if_else(whole, likely=True) as (if_whole, if_partial):
            with if_whole:
                builder.store(value, address, align=2)
            with if_partial:
                masked = [value, address, _I32(2), live]
                _call_masked(builder, 'store', stored, ir.VoidType(), masked)
        return context.get_dummy_value()

    return types.none(array, index, vector), generate


@intrinsic
def filled(typing: Any, scalar: Any) -> Any:
    """A vector with `scalar` in every lane."""
    return _vector(types.float32), lambda _, builder, __, args: _repeat(builder, args[0])


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _vector(_vector, _vector), lambda _, builder, __, args: operation(builder, *args)

    return apply


def _define(symbol: Any, instruction: str) -> None:
    # 'contract' lets a product and a sum become one fused instruction.
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=['contract']))

    @overload(symbol)
    def for_vectors(left: Any, right: Any) -> Any:
        if left == right == _vector:

            def implementation(left: Any, right: Any) -> Any:
                return apply(left, right)

            return implementation


_define(operator.add, 'fadd')
_define(operator.sub, 'fsub')
_define(operator.mul, 'fmul')


@_lanewise
def where_positive(builder: Any, gate: Any, value: Any) -> Any:
    """Zero in the lanes where gate <= 0, otherwise `value`. Like ReLU, it lets NaN through."""
    return builder.select(builder.fcmp_ordered('<=', gate, _ZEROS), _ZEROS, value)


@_lanewise
def larger(builder: Any, left: Any, right: Any) -> Any:
    """The maximum in each lane, which is NaN if either is."""
    is_nan = builder.fcmp_unordered('uno', left, left)
    return builder.select(builder.or_(builder.fcmp_ordered('>', left, right), is_nan), left, right)
