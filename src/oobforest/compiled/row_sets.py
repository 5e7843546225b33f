"""Sets of 256 rows as vectors of bits, with `&`, `|` and `^`. They work only inside kernels.

A set is 16 words of 16 bits. Row r is bit r // 16 of word r % 16, so that transposing the bits of 16 sets,
word by word, gives a 16-bit number for each row, in the order of the rows.
"""

import operator
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from oobforest.compiled.buffers import Array, item_address

WORD_BITS = 4
WORDS = 2**WORD_BITS
SET_ROWS = 16 * WORDS
Words: TypeAlias = Annotated[Array, np.dtype(np.uint16)]
RowSet: TypeAlias = Any
_VECTOR = ir.VectorType(ir.IntType(16), WORDS)


class _RowSetType(types.Type):
    pass


@register_model(_RowSetType)
class _RowSetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _RowSetType) -> None:
        super().__init__(manager, kind, _VECTOR)


_SET = _RowSetType("RowSet")


def _repeat(builder: Any, number: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(_VECTOR(None), builder.trunc(number, _VECTOR.element), index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WORDS)(None))


def _define(function: Any, emit: Any) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        return lambda a, b: _SET if a == b == _SET else None

    lower_builtin(function, _RowSetType, _RowSetType)(lambda context, builder, _, args: emit(builder, *args))


# The shifts move each word of a set by the same word of another.
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)


@intrinsic
def every_word(typing: Any, number: Any) -> Any:
    """A number's low 16 bits in every word: 0 gives no row, and -1 all."""
    return _SET(types.int64), lambda context, builder, _, args: _repeat(builder, args[0])


def _address(context: Any, builder: Any, kind: Any, buffer: Any, index: Any) -> Any:
    first = item_address(context, builder, kind, buffer, builder.mul(index, index.type(WORDS)), WORDS)
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic
def get_set(typing: Any, sets: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, sets, *args), align=2)

    return (_SET(sets, types.int64), emit) if sets.item == types.uint16 else None


@intrinsic
def put_set(typing: Any, sets: Any, index: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, sets, args[0], args[1]), align=2)
        return context.get_dummy_value()

    return (types.none(sets, types.int64, _SET), emit) if sets.item == types.uint16 else None


def empty_sets(count: int) -> Array:
    """Room for some sets, none of which lies across two cache lines."""
    words = np.empty((count + 1) * WORDS, np.uint16)
    return words[-words.ctypes.data // 2 % WORDS :][: count * WORDS]
