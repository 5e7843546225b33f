"""Functions that a kernel calls by their address, so that it need not be compiled again for each of them."""

from collections.abc import Callable
from typing import Any, get_type_hints

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from oobforest.compiled.kernels import Kernel


def callback(function: Callable[..., None]) -> Kernel:
    """A kernel that other kernels call, by giving its `address` to `invoke`."""
    if get_type_hints(function).get("return") is not type(None):
        raise TypeError(f"The callback {function.__name__} must be annotated as returning None.")
    return Kernel(function)


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer):
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else types.unliteral(kind)


@intrinsic
def invoke(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the callback at an address. An IndexError in it reaches whoever called the kernel.

    Nothing checks the arguments against the callback's annotations, so a float must be given as a float.
    A struct may be given as itself, or as the int that is its `address`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = types.Tuple([_widened(kind) for kind in arguments])
        memory = cgutils.alloca_once(builder, context.get_data_type(packed))
        context.pack_value(builder, packed, context.cast(builder, args[1], signature.args[1], packed), memory)
        if config.BOUNDSCHECK:
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, args[0])):
                context.call_conv.return_user_exc(builder, IndexError)
        entry = ir.FunctionType(ir.IntType(32), [memory.type, cgutils.voidptr_t])
        failed = builder.call(
            builder.inttoptr(args[0], entry.as_pointer()), [memory, cgutils.voidptr_t(None)]
        )
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, failed)):
            context.call_conv.return_user_exc(builder, IndexError)
        return context.get_dummy_value()

    return types.none(types.int64, types.StarArgTuple.from_types(arguments)), emit
