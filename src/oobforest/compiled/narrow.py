"""Lanes of 32-bit integers and floats, which take half the room and time of those in `simd.py`.

A word is a 64-bit integer that holds two 32-bit ones, so that one addition makes two sums.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oobforest.compiled.buffers import item_address
from oobforest.compiled.simd import LANES, LanesType, shuffle

_INTS, _SINGLES = LanesType(LANES, item=types.int32), LanesType(LANES, item=types.float32)
_INT, _WORD = ir.IntType(32), ir.IntType(64)


def _vector_at(context: Any, builder: Any, kind: Any, buffer: Any, index: Any) -> Any:
    address = item_address(context, builder, kind, buffer, index, LANES)
    vector = ir.VectorType(context.get_data_type(kind.item), LANES)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1)


@intrinsic
def load_narrow(typing: Any, buffer: Any, index: Any) -> Any:
    """Eight items of a buffer, as they are."""
    return LanesType(LANES, item=buffer.item)(
        buffer, types.int64
    ), lambda context, builder, _, args: _vector_at(context, builder, buffer, *args)


@intrinsic
def as_singles(typing: Any, lanes: Any) -> Any:
    return _SINGLES(_INTS), lambda context, builder, _, args: builder.sitofp(
        args[0], ir.VectorType(ir.FloatType(), LANES)
    )


@intrinsic
def truncated(typing: Any, lanes: Any) -> Any:
    """Floats as int32, which must hold them."""
    return _INTS(lanes), lambda context, builder, _, args: builder.fptosi(args[0], ir.VectorType(_INT, LANES))


@intrinsic
def reversed_lanes(typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, _, args: shuffle(builder, args[0], range(LANES)[::-1])


def _halves(context: Any, builder: Any, signature: Any, words: Any) -> Any:
    items = builder.bitcast(words, ir.VectorType(_INT, 2 * LANES))
    halves = [shuffle(builder, items, range(half, 2 * LANES, 2)) for half in (0, 1)]
    return context.make_tuple(builder, signature.return_type, halves)


@intrinsic
def load_words(typing: Any, words: Any, index: Any) -> Any:
    """The low halves of eight words, and their high halves."""
    return types.UniTuple(_INTS, 2)(words, types.int64), lambda context, builder, signature, args: _halves(
        context, builder, signature, _vector_at(context, builder, words, *args)
    )


@intrinsic
def gather_words(typing: Any, words: Any, places: Any) -> Any:
    """As `load_words`, from a place for each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items, places = (
            ir.VectorType(_WORD, LANES)(None),
            builder.bitcast(args[1], ir.VectorType(_WORD, LANES // 2)),
        )
        for lane in range(LANES):  # a gather instruction is slower on many processors
            pair = builder.extract_element(places, _INT(lane // 2))
            place = builder.lshr(pair, _WORD(32)) if lane % 2 else builder.and_(pair, _WORD(2**32 - 1))
            item = builder.load(item_address(context, builder, words, args[0], place), align=1)
            items = builder.insert_element(items, item, _INT(lane))
        return _halves(context, builder, signature, items)

    return types.UniTuple(_INTS, 2)(words, _INTS), emit
