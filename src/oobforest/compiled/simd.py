"""Vectors of eight numbers (SIMD). Each place in a vector is a lane.

LLVM will not vectorise a search for a maximum, or any sum unless it may reorder it. With explicit
lanes the order of every sum is fixed, so results are the same with and without AVX-512.
Arithmetic and comparisons work lane by lane, and a plain number is repeated in every lane.
Everything here works only inside kernels.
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


class LanesType(types.Type):
    def __init__(self, count: int, mask: bool = False, item: Any = types.float64) -> None:
        self.count, self.mask, self.item = count, mask, item
        super().__init__(f"{'Mask' if mask else 'Lanes'}({count}, {item})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        item = ir.IntType(1) if kind.mask else manager.lookup(kind.item).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


_FLOATS = LanesType(LANES)


def shuffle(builder: Any, vector: Any, picks: Any) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(_INDEX, len(picks))([_INDEX(i) for i in picks])
    )


def _spread(context: Any, builder: Any, kind: Any, value: Any, like: LanesType = _FLOATS) -> Any:
    if isinstance(kind, LanesType):
        return value
    number, count = context.cast(builder, value, kind, like.item), like.count
    return shuffle(
        builder,
        builder.insert_element(ir.VectorType(number.type, count)(None), number, _INDEX(0)),
        [0] * count,
    )


def _define(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            lanes = a if isinstance(a, LanesType) else b
            if not isinstance(lanes, LanesType):
                return None
            return LanesType(lanes.count, gives_mask or lanes.mask, lanes.item)

        return typer

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        like = signature.return_type
        return emit(
            builder,
            *[_spread(context, builder, *pair, like) for pair in zip(signature.args, args, strict=True)],
        )

    for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *pair)(lower)


def _either(on_floats: Callable[..., Any], on_integers: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, a, b: (on_integers if isinstance(a.type.element, ir.IntType) else on_floats)(
        builder, a, b
    )


def _comparison(sign: str) -> Callable[..., Any]:
    return _either(
        lambda builder, a, b: builder.fcmp_ordered(sign, a, b),
        lambda builder, a, b: builder.icmp_signed(sign, a, b),
    )


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(sign)(builder, a, b), a, b)


def larger(a: Lanes, b: Lanes) -> Lanes:
    """The larger of the two, in each lane."""


def smaller(a: Lanes, b: Lanes) -> Lanes:
    """The smaller of the two, in each lane."""


_define(operator.add, _either(ir.IRBuilder.fadd, ir.IRBuilder.add))
_define(operator.iadd, _either(ir.IRBuilder.fadd, ir.IRBuilder.add))
_define(operator.sub, _either(ir.IRBuilder.fsub, ir.IRBuilder.sub))
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(larger, _extreme(">"))
_define(smaller, _extreme("<"))
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.le, _comparison("<="), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)
_define(operator.gt, _comparison(">"), gives_mask=True)


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _FLOATS(number), lambda context, builder, _, args: _spread(context, builder, number, args[0])


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    like = next((kind for kind in (yes, no) if isinstance(kind, LanesType)), LanesType(LANES, item=mask.item))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choices = _spread(context, builder, yes, args[1], like), _spread(context, builder, no, args[2], like)
        return builder.select(args[0], *choices)

    return like(mask, yes, no), emit


@intrinsic
def lane_bits(typing: Any, mask: Any) -> Any:
    """A bit for each lane in which a comparison holds."""
    return types.int64(mask), lambda context, builder, _, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64)
    )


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

        return LanesType(count)(buffer, types.int64), emit

    return load


# Eight items of a buffer, or two, starting at an index. Integers are read as unsigned.
load = _loader(LANES)
load_pair = _loader(2)


@intrinsic(prefer_literal=True)
def zeros_like(typing: Any, buffer: Any, count: Any) -> Any:
    """`count` lanes of zeros, as float32 or float64 like the buffer. `len` gives the count back."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = LanesType(count.literal_value, item=buffer.item)
    return kind(buffer, count), lambda context, builder, _, args: context.get_constant_null(kind)


@intrinsic
def load_like(typing: Any, like: Any, buffer: Any, index: Any) -> Any:
    """As `load`, for lanes of the same kind as `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = item_address(context, builder, buffer, args[1], args[2], like.count)
        return builder.load(builder.bitcast(address, args[0].type.as_pointer()), align=1)

    return (like(like, buffer, types.int64), emit) if buffer.item == like.item else None


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda lanes: types.int64 if isinstance(lanes, LanesType) else None


@lower_builtin(len, LanesType)
def _len(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant(types.int64, signature.args[0].count)


@intrinsic
def store(typing: Any, buffer: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = item_address(context, builder, buffer, args[0], args[1], lanes.count)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return (types.none(buffer, types.int64, lanes), emit) if buffer.item == lanes.item else None


def _reducer(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            while half := vector.type.count // 2:
                vector = combine(
                    builder,
                    shuffle(builder, vector, range(half)),
                    shuffle(builder, vector, range(half, 2 * half)),
                )
            return builder.extract_element(vector, _INDEX(0))

        return lanes.item(lanes), emit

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
    """Lane i is the int32 at byte `offsets[i]` of `packed`, ANDed with `masks[i]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, wide, bits = (ir.VectorType(ir.IntType(width), LANES) for width in (32, 64, 1))
        start, offsets, masks = (builder.extract_value(buffer, 0) for buffer in args)
        offsets, masks = (
            builder.load(builder.bitcast(data, words.as_pointer()), align=4) for data in (offsets, masks)
        )
        starts = shuffle(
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
