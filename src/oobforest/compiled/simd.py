"""Eight floats at a time.

LLVM will not vectorise a search for a maximum, or any sum unless it may reorder it. With explicit
lanes the order of every sum is fixed, so results are the same with and without AVX-512.
Arithmetic and comparisons work on lanes, and a plain number stands for itself in each lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from oobforest.compiled.buffers import item_address

LANES = 8
Lanes: TypeAlias = Any
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, count: int, mask: bool = False) -> None:
        self.count, self.mask = count, mask
        super().__init__(f"{'Mask' if mask else 'Lanes'}({count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(
            manager, kind, ir.VectorType(ir.IntType(1) if kind.mask else ir.DoubleType(), kind.count)
        )


_FLOATS = _LanesType(LANES)


def _shuffle(builder: Any, vector: Any, picks: Any) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(_INDEX, len(picks))([_INDEX(i) for i in picks])
    )


def _spread(context: Any, builder: Any, kind: Any, value: Any, count: int = LANES) -> Any:
    if isinstance(kind, _LanesType):
        return value
    number = context.cast(builder, value, kind, types.float64)
    return _shuffle(
        builder,
        builder.insert_element(ir.VectorType(number.type, count)(None), number, _INDEX(0)),
        [0] * count,
    )


def _define(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            lanes = a if isinstance(a, _LanesType) else b
            return _LanesType(lanes.count, gives_mask) if isinstance(lanes, _LanesType) else None

        return typer

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = signature.return_type.count
        return emit(
            builder,
            *[_spread(context, builder, *pair, count) for pair in zip(signature.args, args, strict=True)],
        )

    for pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *pair)(lower)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def larger(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane. Exists only in kernels, like everything here."""


def smaller(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane."""


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(larger, _extreme(">"))
_define(smaller, _extreme("<"))
_define(operator.and_, ir.IRBuilder.and_, gives_mask=True)
_define(operator.le, _comparison("<="), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)
_define(operator.gt, _comparison(">"), gives_mask=True)


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _FLOATS(number), lambda context, builder, _, args: _spread(context, builder, number, args[0])


@intrinsic
def firsts_of_pairs(typing: Any, lanes: Any) -> Any:
    """Each even lane, in itself and in the next."""
    picks = [lane & -2 for lane in range(LANES)]
    return _FLOATS(lanes), lambda context, builder, _, args: _shuffle(builder, args[0], picks)


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(
            args[0], _spread(context, builder, yes, args[1]), _spread(context, builder, no, args[2])
        )

    return _FLOATS(mask, yes, no), emit


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), emit


def _loader(count: int) -> Any:
    @intrinsic
    def load(typing: Any, buffer: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = item_address(context, builder, buffer, args[0], args[1], count)
            vector = ir.VectorType(context.get_data_type(buffer.item), count)
            items = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
            return (
                items
                if buffer.item == types.float64
                else builder.uitofp(items, ir.VectorType(ir.DoubleType(), count))
            )

        return _LanesType(count)(buffer, types.int64), emit

    return load


# The items of a buffer from an index on. Integers are read as unsigned.
load = _loader(LANES)
load_pair = _loader(2)


@intrinsic
def store(typing: Any, buffer: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = item_address(context, builder, buffer, args[0], args[1], lanes.count)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return (types.none(buffer, types.int64, lanes), emit) if buffer.item == types.float64 else None


def _reducer(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            while half := vector.type.count // 2:
                vector = combine(
                    builder,
                    _shuffle(builder, vector, range(half)),
                    _shuffle(builder, vector, range(half, 2 * half)),
                )
            return builder.extract_element(vector, _INDEX(0))

        return types.float64(lanes), emit

    return reduce


total = _reducer(ir.IRBuilder.fadd)
largest = _reducer(_extreme(">"))
smallest = _reducer(_extreme("<"))


@intrinsic
def exponent_and_mantissa(typing: Any, lanes: Any) -> Any:
    """e and m with x = m · 2^e and m between √½ and √2, for positive x."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), LANES)
        bits = builder.bitcast(args[0], words)
        root_half = words([0x3FE6A09E667F3BCD] * LANES)
        shift = words([52] * LANES)
        exponent = builder.ashr(builder.sub(bits, root_half), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), args[0].type)
        return context.make_tuple(
            builder, signature.return_type, [builder.sitofp(exponent, args[0].type), mantissa]
        )

    return types.UniTuple(_FLOATS, 2)(lanes), emit


@intrinsic
def gather_lanes(typing: Any, packed: Any, offsets: Any, masks: Any) -> Any:
    """In each lane, the four bytes at that lane's offset, under its mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, wide, bits = (ir.VectorType(ir.IntType(width), LANES) for width in (32, 64, 1))
        start, offsets, masks = (builder.extract_value(buffer, 0) for buffer in args)
        offsets, masks = (
            builder.load(builder.bitcast(data, words.as_pointer()), align=4) for data in (offsets, masks)
        )
        starts = _shuffle(
            builder,
            builder.insert_element(wide(None), builder.ptrtoint(start, wide.element), _INDEX(0)),
            [0] * LANES,
        )
        addresses = builder.inttoptr(
            builder.add(starts, builder.sext(offsets, wide)), ir.VectorType(start.type, LANES)
        )
        kind = ir.FunctionType(words, [addresses.type, _INDEX, bits, words])
        gather = cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.gather.v8i32.v8p0")
        items = builder.call(gather, [addresses, _INDEX(1), bits([1] * LANES), words(None)])
        return builder.sitofp(builder.and_(items, masks), ir.VectorType(ir.DoubleType(), LANES))

    return _FLOATS(packed, offsets, masks), emit
