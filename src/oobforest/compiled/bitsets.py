"""Sets of up to 64 items as the bits of a word, and vector comparisons that give them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from oobforest.compiled.buffers import item_address

SET_SIZE = 64
_ITEM = ir.IntType(32)
_ITEMS, _FLAGS = ir.VectorType(_ITEM, SET_SIZE), ir.VectorType(ir.IntType(1), SET_SIZE)


@intrinsic
def first_bit(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def without_first(typing: Any, bits: Any) -> Any:
    """In Python's spelling, `bits - 1` would overflow at the top bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], args[0].type(1)))

    return types.int64(types.int64), emit


def _load(context: Any, builder: Any, kind: Any, buffer: Any) -> Any:
    address = item_address(context, builder, kind, buffer, ir.IntType(64)(0), SET_SIZE)
    return builder.load(builder.bitcast(address, _ITEMS.as_pointer()), align=4)


def _comparer(sign: str) -> Any:
    @intrinsic
    def compare(typing: Any, buffer: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            one = builder.insert_element(_ITEMS(None), builder.trunc(args[1], _ITEM), _ITEM(0))
            every = builder.shuffle_vector(one, one, _ITEMS([0] * SET_SIZE))
            flags = builder.icmp_signed(sign, _load(context, builder, buffer, args[0]), every)
            return builder.bitcast(flags, ir.IntType(SET_SIZE))

        return (types.int64(buffer, types.int64), emit) if buffer.item == types.int32 else None

    return compare


# Which of a buffer's first 64 integers are above a value, or equal to it.
those_above, those_equal = _comparer(">"), _comparer("==")


def _reducer(name: str, neutral: int) -> Any:
    @intrinsic
    def reduce(typing: Any, buffer: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            items = _load(context, builder, buffer, args[0])
            chosen = builder.select(builder.bitcast(args[1], _FLAGS), items, _ITEMS([neutral] * SET_SIZE))
            kind = ir.FunctionType(_ITEM, [_ITEMS])
            function = cgutils.get_or_insert_function(
                builder.module, kind, f"llvm.vector.reduce.{name}.v64i32"
            )
            return builder.sext(builder.call(function, [chosen]), ir.IntType(64))

        return (types.int64(buffer, types.int64), emit) if buffer.item == types.int32 else None

    return reduce


# Of the integers that a set picks from a buffer's first 64.
least_of, largest_of = _reducer("smin", 2**31 - 1), _reducer("smax", -(2**31))
