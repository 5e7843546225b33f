"""Machine instructions on 64-bit numbers for which Python has no operator."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def bit_length(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), emit


@intrinsic
def first_bit(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def without_first(typing: Any, bits: Any) -> Any:
    """In Python's spelling, `bits - 1` would overflow at the top bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], args[0].type(1)))

    return types.int64(types.int64), emit


@intrinsic
def bit_count(typing: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def shift_right(typing: Any, number: Any, places: Any) -> Any:
    """A logical shift: it fills with zeros, where `>>` would copy the sign bit."""
    return types.int64(types.int64, types.int64), lambda context, builder, _, args: builder.lshr(*args)


@intrinsic
def wrapping_add(typing: Any, a: Any, b: Any) -> Any:
    """Modulo 2^64. Numba lets LLVM assume that `+` and `*` never overflow."""
    return types.int64(types.int64, types.int64), lambda context, builder, _, args: builder.add(*args)


@intrinsic
def wrapping_multiply(typing: Any, a: Any, b: Any) -> Any:
    return types.int64(types.int64, types.int64), lambda context, builder, _, args: builder.mul(*args)


@intrinsic
def float_to_bits(typing: Any, number: Any) -> Any:
    return types.int64(types.float64), lambda context, builder, _, args: builder.bitcast(
        args[0], ir.IntType(64)
    )


@intrinsic
def bits_to_float(typing: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, _, args: builder.bitcast(
        args[0], ir.DoubleType()
    )


@intrinsic
def pick(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` without a branch, for conditions that are too random to predict."""
    kind = typing.unify_types(types.unliteral(yes), types.unliteral(no))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), emit


@intrinsic
def is_below(typing: Any, a: Any, b: Any) -> Any:
    """`a < b` as unsigned numbers. Adding the result to an index takes one instruction (add with carry)."""
    return types.boolean(types.int64, types.int64), lambda context, builder, _, args: builder.icmp_unsigned(
        "<", *args
    )
