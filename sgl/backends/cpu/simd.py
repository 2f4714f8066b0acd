"""LLVM intrinsics that Numba lacks: 32 8-bit counters or four floats in one register, and prefetching.

Indices are flat, and bounds are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANE_COUNT = 32
_VECTOR, _FLOAT_VECTOR = ir.VectorType(ir.IntType(8), LANE_COUNT), ir.VectorType(ir.FloatType(), 4)


class _VectorType(types.Type):
    """The Numba type of `_VECTOR` or of `_FLOAT_VECTOR`."""


_LANES_TYPE, _SUMS_TYPE = _VectorType("Lanes"), _VectorType("Sums")
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(
        manager, numba_type, _VECTOR if numba_type == _LANES_TYPE else _FLOAT_VECTOR
    )
)


def _build_pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointee_type: Any) -> Any:
    """A pointer to element `arguments[1]` of the array `arguments[0]`."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(data, [index]), pointee_type.as_pointer())


@intrinsic
def create_zero_lanes(_: Any) -> Any:
    return _LANES_TYPE(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def add_bytes(_: Any, table: Any, index: Any, lanes: Any) -> Any:
    """`lanes + table[index : index + 32]`, modulo 256."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _build_pointer(context, builder, signature, arguments, _VECTOR)
        return builder.add(arguments[2], builder.load(pointer, align=1))

    return lanes(table, index, lanes), generate_code


@intrinsic(prefer_literal=True)
def flush_lanes(_: Any, out: Any, index: Any, lanes: Any, count: Any) -> Any:
    """`out[index : index + count] += lanes[:count]`, for a constant `count`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        length, is_float = count.literal_value, out.dtype in types.real_domain
        out_type = ir.VectorType(context.get_value_type(out.dtype), length)
        widen, add = (builder.uitofp, builder.fadd) if is_float else (builder.zext, builder.add)
        mask = ir.Constant(ir.VectorType(ir.IntType(32), length), list(range(length)))
        prefix = builder.shuffle_vector(arguments[2], arguments[2], mask)
        pointer = _build_pointer(context, builder, signature, arguments, out_type)
        builder.store(add(builder.load(pointer, align=1), widen(prefix, out_type)), pointer, align=1)

    return types.void(out, index, lanes, count), generate_code


@intrinsic
def create_zero_sums(_: Any) -> Any:
    return _SUMS_TYPE(), lambda *_: ir.Constant(_FLOAT_VECTOR, None)


@intrinsic
def add_scaled_words(_: Any, sums: Any, words: Any, factor: Any) -> Any:
    """`sums` plus the float32 `factor` times each 16-bit word of the uint64 `words`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.uitofp(
            builder.bitcast(arguments[1], ir.VectorType(ir.IntType(16), 4)), _FLOAT_VECTOR
        )
        first = builder.insert_element(ir.Constant(_FLOAT_VECTOR, None), arguments[2], ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), 4), None))
        return builder.fadd(arguments[0], builder.fmul(values, factors))

    return sums(sums, types.uint64, types.float32), generate_code


@intrinsic
def get_sum(_: Any, sums: Any, lane: Any) -> Any:
    return types.float32(sums, lane), lambda _, builder, __, arguments: builder.extract_element(*arguments)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. An out-of-bounds `index` is harmless."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _build_pointer(context, builder, signature, arguments, ir.IntType(8))
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # read access, all cache levels, data cache
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, *(flag.type for flag in flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], function_type)
        builder.call(function, [pointer, *flags])

    return types.void(array, index), generate_code
