"""Flat arrays as kernels see them: an address and a length.

A Numba array carries a reference count, strides and negative-index checks into every function that
receives it. A buffer has none of these, so small functions are cheap to call and quick to compile.
Buffers index, slice and have a `len`. Every integer read from one is an int64.
"""

import ctypes
import operator
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bytes: TypeAlias = Annotated[Array, np.dtype(np.uint8)]
Ints: TypeAlias = Annotated[Array, np.dtype(np.int32)]
Longs: TypeAlias = Annotated[Array, np.dtype(np.int64)]
Singles: TypeAlias = Annotated[Array, np.dtype(np.float32)]
Floats: TypeAlias = Annotated[Array, np.dtype(np.float64)]


class BufferType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Buffer({item})")


@register_model(BufferType)
class _BufferModel(models.StructModel):
    def __init__(self, manager: Any, buffer: BufferType) -> None:
        super().__init__(manager, buffer, [("data", types.voidptr), ("size", types.int64)])


def locate(array: Array, dtype: np.dtype) -> tuple[int, int]:
    """The address and length of an array, after checking that a kernel can read it."""
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise TypeError(f"A kernel needs a contiguous array of {dtype}, and was given {array.dtype}.")
    if array.size and array.flags.writeable:  # this way takes a third of the time
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data)), array.size
    return array.ctypes.data, array.size


def make_buffer(builder: Any, data: Any, size: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [builder.bitcast(data, cgutils.voidptr_t), size])


def item_address(context: Any, builder: Any, kind: BufferType, buffer: Any, index: Any, span: int = 1) -> Any:
    """The address of `span` items from `index`, checked when NUMBA_BOUNDSCHECK is set."""
    data, size = cgutils.unpack_tuple(builder, buffer, 2)
    if config.BOUNDSCHECK and span:
        for position in (index, builder.add(index, index.type(span - 1))):
            cgutils.do_boundscheck(context, builder, position, size)
    return builder.gep(builder.bitcast(data, context.get_data_type(kind.item).as_pointer()), [index])


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda buffer: types.int64 if isinstance(buffer, BufferType) else None


@lower_builtin(len, BufferType)
def _len(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    def typer(buffer: Any, index: Any) -> Any:
        if not isinstance(buffer, BufferType):
            return None
        if isinstance(index, types.SliceType):
            return buffer(buffer, index)
        return (types.int64 if isinstance(buffer.item, types.Integer) else buffer.item)(buffer, types.int64)

    return typer


@lower_builtin(operator.getitem, BufferType, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    address = item_address(context, builder, kind, *args)
    if isinstance(kind.item, types.Record):
        return address
    return context.cast(builder, builder.load(address, align=1), kind.item, signature.return_type)


@lower_builtin(operator.getitem, BufferType, types.SliceType)
def _slice(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bounds = context.make_helper(builder, signature.args[1], args[1])
    stop, size = bounds.stop, builder.extract_value(args[0], 1)
    stop = builder.select(builder.icmp_signed("<", stop, size), stop, size)
    start = item_address(context, builder, signature.args[0], args[0], bounds.start, span=0)
    return make_buffer(builder, start, builder.sub(stop, bounds.start))


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    def typer(buffer: Any, index: Any, value: Any) -> Any:
        return types.none(buffer, types.int64, buffer.item) if isinstance(buffer, BufferType) else None

    return typer


@lower_builtin(operator.setitem, BufferType, types.Integer, types.Number)
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], item_address(context, builder, signature.args[0], args[0], args[1]), align=1)
    return context.get_dummy_value()


def _viewer(item: Any) -> Any:
    @intrinsic
    def view(typing: Any, buffer: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data, size = cgutils.unpack_tuple(builder, args[0], 2)
            bits = builder.mul(size, size.type(buffer.item.bitwidth))
            return make_buffer(builder, data, builder.sdiv(bits, size.type(item.bitwidth)))

        return BufferType(item)(buffer), emit

    return view


# A buffer's memory read as other integers, at any alignment.
as_ints = _viewer(types.int32)
as_longs = _viewer(types.int64)


@intrinsic
def copy_items(typing: Any, target: Any, source: Any) -> Any:
    """All of a buffer to the start of another, which it must not overlap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count, zero = builder.extract_value(args[1], 1), ir.IntType(64)(0)
        with builder.if_then(builder.icmp_signed(">", count, zero)):
            item_address(context, builder, target, args[0], builder.sub(count, count.type(1)))
            ends = (item_address(context, builder, target, buffer, zero) for buffer in args)
            cgutils.raw_memcpy(builder, *ends, count, target.item.bitwidth // 8)
        return context.get_dummy_value()

    return (types.none(target, source), emit) if target == source else None


@intrinsic
def from_word(typing: Any, buffer: Any, word: Any) -> Any:
    """A buffer of records from an offset in 8-byte words on.

    An x86 address can multiply an index by 8 but not by 16, so this saves an instruction on 16-byte records.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, size = cgutils.unpack_tuple(builder, args[0], 2)
        start = builder.gep(builder.bitcast(data, size.type.as_pointer()), [args[1]])
        skipped = builder.sdiv(args[1], size.type(buffer.item.size // 8))
        return make_buffer(builder, start, builder.sub(size, skipped))

    return buffer(buffer, types.int64), emit


def _prefetcher(locality: int) -> Any:
    @intrinsic
    def fetch(typing: Any, buffer: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address, word = item_address(context, builder, buffer, args[0], args[1], span=0), ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            address = builder.bitcast(address, cgutils.voidptr_t)
            builder.call(function, [address, word(0), word(locality), word(1)])
            return context.get_dummy_value()

        return types.none(buffer, types.int64), emit

    return fetch


# Start loading an item into the processor's first-level cache, or into an outer one.
prefetch, prefetch_far = _prefetcher(3), _prefetcher(1)
